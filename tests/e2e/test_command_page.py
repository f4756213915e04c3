"""docs/command.md lists exactly the options that --help does."""

import re

import pytest

from command import ROOT, snugfit

PAGE = (ROOT / "docs" / "command.md").read_text()
ROWS = re.findall(r"^\| `(-[^`]+)` \| ([a-z(), ]+) \|", PAGE, re.MULTILINE)


@pytest.mark.parametrize("command", ["plan", "compile", "check", "convert", "shard"])
def test_the_page_has_the_options_of_the_help(command):
    table = snugfit(command, "--help").stdout.split("\nOptions:\n")[1]
    helped = re.findall(r"^  (-[\w-]+(?: [A-Z]+(?:=\w+)?\b)?)", table, re.MULTILINE)
    # Only plan's help shows what needs --tile.
    marks = {command, "(plan)"} if command == "plan" else {command}
    assert helped
    assert [option for option, commands in ROWS if marks & set(commands.split(", "))] == helped
