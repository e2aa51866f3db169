"""Writes docs/options.md from the options' models, by way of the commands' own flags."""

from pathlib import Path

from shiftpair.cli.options import parameters_of

PAGE = Path(__file__).parents[1] / "docs/options.md"
_COMMANDS = "train export verilog verify update import predict prove synth board run explore"
_OPENING = """\
# Options

Each option is listed under the first command that takes it. `build` takes the options of `train`,
`export`, `verilog` and `update`, and `--sim` and `--samples`. `import` also takes those of the
later steps, and most of those about data. `explore` also takes most of those of `train` and
`export`.

In Python, each option is a keyword. `python scripts/options_page.py` generates this page.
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
