"""Includes point one way, in the order that docs/architecture.md lists the folders."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src"
LAYERS = re.findall(r"^\| `src/(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)


def includes_of(folder):
    return [
        (path, header)
        for path in folder.rglob("*.[ch]")
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
    ]


def folders_used_by(layer):
    return {header.split("/")[0] for _, header in includes_of(SOURCE / layer)} & set(LAYERS)


def test_every_folder_is_listed():
    assert sorted(LAYERS) == sorted(path.name for path in SOURCE.iterdir())


def test_a_folder_uses_only_those_below_it():
    for depth, layer in enumerate(LAYERS):
        assert folders_used_by(layer) <= set(LAYERS[depth:]), layer


def test_the_checker_sees_nothing_that_makes_a_plan():
    assert folders_used_by("check") <= {"check", "analysis", "ir", "base"}
    # That one measures a plan. The replay must not lean on computed live ranges.
    users = {path.name for path, header in includes_of(SOURCE / "check") if "analysis" in header}
    assert users == {"live_bytes.c"}


def test_the_solvers_know_nothing_of_graphs():
    assert folders_used_by("solve") == {"solve", "base"}


def test_no_two_formats_need_each_other():
    needs = {}
    for folder in (path for path in (SOURCE / "formats").iterdir() if path.is_dir()):
        headers = " ".join(header for _, header in includes_of(folder))
        needs[folder.name] = set(re.findall(r"formats/(\w+)/", headers)) - {folder.name}
    assert set(TopologicalSorter(needs).static_order()) == set(needs)


def test_the_command_uses_only_the_public_headers():
    assert [header for path, header in includes_of(ROOT / "cli") if "/" in header] == []
