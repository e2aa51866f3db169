import re

from typer.main import get_command

from shiftpair.cli.app import app


def test_no_flag_is_shown_with_a_type(cli):
    for command in ([], *([name] for name in get_command(app).commands)):
        shown = cli(*command, "--help")
        assert "Show this message" in shown
        assert not re.search("<bool|BOOL", shown)
