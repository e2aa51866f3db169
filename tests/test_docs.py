import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_manuals_python_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for page in ("usage.md", "core.md"):
        text = (ROOT / "docs" / page).read_text()
        for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
            exec(code, {})
    assert "(5, 20) [7 2 1 0 4]" in capsys.readouterr().out
    assert "module reader(" in (tmp_path / "reader/rtl/reader.v").read_text()


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
