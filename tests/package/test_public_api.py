"""public_api.txt records what has been promised. Lines are added to it, and never changed."""

import shutil
import struct
from pathlib import Path

import pytest
from public_api import ROOT, of_c, of_command, of_library, of_python

INCLUDE = ROOT / "include"
RECORD = Path(__file__).with_name("public_api.txt").read_text().splitlines()
pytestmark = pytest.mark.skipif(struct.calcsize("P") != 8, reason="the record is of 64-bit layouts")


@pytest.fixture(scope="module")
def of_headers(tmp_path_factory):
    return of_c(INCLUDE, tmp_path_factory.mktemp("probe"))


def test_the_interface_is_the_one_on_record(of_headers):
    declared, outgrown = of_headers
    lines = [*of_library(), *declared, *of_command(), *of_python()]
    broken = sorted(set(RECORD) - {*lines, *outgrown})
    assert not broken, "These promises no longer hold:\n" + "\n".join(broken)
    new = sorted(set(lines) - set(RECORD))
    assert not new, "If these are for ever, add them to public_api.txt:\n" + "\n".join(new)


def test_every_struct_that_can_grow_is_tried_at_other_sizes():
    tried = (ROOT / "tests/unit/test_struct_size.c").read_text()
    sized = [line.split()[1].rstrip(":") for line in RECORD if "size_t struct_size" in line]
    assert [name for name in sized if f"{name.upper()}_INIT" not in tried] == []


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("double latency_seconds;", "double latency_seconds; bool later;", False),
        ("bool as_oneflow;", "bool as_oneflow, in_the_padding;", True),
        ("int64_t distance;", "int64_t distance, later;", True),
        ("uint32_t effort;", "int32_t effort;", True),
        ("SNUG_NO_FIT,", "SNUG_EARLIER,\n    SNUG_NO_FIT,", True),
        ("snug_plan_destroy(snug_plan *plan)", "snug_plan_destroy(snug_plan *renamed)", False),
        ("snug_plan_destroy(snug_plan *plan)", "snug_plan_destroy(snug_plan **plan)", True),
    ],
)
def test_the_record_tells_growth_from_breakage(old, new, breaks, of_headers, tmp_path):
    changed = shutil.copytree(INCLUDE, tmp_path / "include")
    (header,) = (path for path in changed.rglob("*.h") if old in path.read_text())
    header.write_text(header.read_text().replace(old, new))
    lines, outgrown = of_c(changed, tmp_path)
    assert bool(set(of_headers[0]) - {*lines, *outgrown}) == breaks
