"""--help leads with a few options, and has every option that the manual names."""

import re

import pytest

from command import ROOT, snugfit

COMMANDS = ["plan", "compile", "check", "convert", "shard"]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_few_common_options_come_first_and_no_topic_is_empty(command):
    text = snugfit(command, "--help").stdout.split("\nCommon options:\n")[1]
    topics = [re.findall(r"^  -\S+", topic, re.MULTILINE) for topic in text.split("\n\n")[:-1]]
    assert len(topics) > 2
    assert all(topics)
    assert len(topics[0]) <= 5


def test_the_manual_names_no_option_that_is_not_there():
    helped = "".join(snugfit(command, "--help").stdout for command in COMMANDS)
    of_scripts = {"--all-threads", "--executorch", "--jax"}
    known = set(re.findall(r"--[\w-]+", helped)) | {"--help", "--output", "--version"} | of_scripts
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        assert set(re.findall(r"`(--\w[\w-]*)", page.read_text())) <= known, page.name
