"""Writes docs/options.md from the options' models, by way of the commands' own flags."""

from pathlib import Path

from shiftpair.cli.options import parameters_of

PAGE = Path(__file__).parents[1] / "docs/options.md"
_COMMANDS = "train export import predict verilog verify prove synth board run explore update"
_OPENING = """\
# Options

`python scripts/options_page.py` writes this page. In Python, each option is a keyword.

`build` takes the options of `train`, `export`, `verilog`, `verify` and `update`. `import` takes
those of the same later steps, and `explore` those of `train` and `export`. An option stands under
the first command that has it.
"""


def page() -> str:
    text, seen = _OPENING, set()
    for command in _COMMANDS.split():
        rows = []
        for each in parameters_of(command):
            names = ", ".join(f"`{name}`" for name in (*each.opts, *each.secondary_opts))
            meaning = each.help.replace(" Repeat it to try several.", "")
            if (key := (each.name, meaning.partition(" For ")[0])) not in seen:
                seen.add(key)
                default = each.show_default if isinstance(each.show_default, str) else ""
                rows.append(f"| {names} {each.metavar or ''} | {default} | {meaning} |\n")
        if rows:
            text += f"\n## `{command}`\n\n| Option | Default | Meaning |\n|---|---|---|\n"
            text += "".join(rows).replace("  ", " ")
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
