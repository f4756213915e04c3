"""Buffers in MiniMalloc's CSV."""

import csv
import io
import itertools
from pathlib import Path

import pytest

from command import (
    EXAMPLE_CSV,
    EXAMPLE_MODEL,
    STORED,
    arena_of,
    by_name,
    fault,
    plan_of,
    refusal,
    snugfit,
    write,
)
from random_buffers import random_csv

CLEAN = EXAMPLE_CSV.read_text()
HEADER = "id,lower,upper,size"


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def plan_of_text(*lines, options=()):
    return plan_of(write("buffers.csv", "\n".join(lines)), *options)


@pytest.mark.parametrize("algorithm", ["auto", "no-reuse", "spatial", "temporal", "tflm"])
def test_buffers_that_live_together_lie_apart(algorithm):
    source = write("buffers.csv", random_csv(80))
    plan = plan_of(source, "--algorithm", algorithm, "--align=8", "--effort=2", "-o", "out.csv")
    buffers = plan["buffers"]
    for a, b in itertools.combinations(buffers, 2):
        if a["lower"] < b["upper"] and b["lower"] < a["upper"]:
            assert a["offset"] + a["size"] <= b["offset"] or b["offset"] + b["size"] <= a["offset"]
    assert all(buffer["offset"] % 8 == 0 for buffer in buffers)
    assert arena_of(plan) == max(buffer["offset"] + buffer["size"] for buffer in buffers)
    assert set(plan) == {"format", "memories", "buffers"}
    for given, written, buffer in zip(rows_of(source), rows_of("out.csv"), buffers, strict=True):
        assert written == given | {"offset": str(buffer["offset"])}


def test_upper_is_exclusive_and_end_is_inclusive():
    rows = ["a,0,2,10", "b,2,4,10"]
    assert arena_of(plan_of_text(HEADER, *rows)) == 10
    inclusive = plan_of_text("buffer_id,begin,end,size", *rows)
    assert arena_of(inclusive) == 20
    assert by_name(inclusive)["a"]["upper"] == 3


@pytest.mark.parametrize(
    ("last_column", "gap", "guest", "arena"),
    [
        ("upper", "2-4", "2,4,10", 10),
        ("upper", "2-4", "2,5,10", 20),
        ("upper", "2-4@0:4", "2,4,6", 10),
        ("upper", "2-4@0:4", "2,4,7", 11),
        ("upper", "6-8 2-4", "6,8,10", 10),
        ("end", "2-4", "2,4,10", 10),
    ],
)
def test_a_gap_lends_its_bytes(last_column, gap, guest, arena):
    header = f"id,lower,{last_column},size,gaps"
    assert arena_of(plan_of_text(header, f"host,0,9,10,{gap}", f"guest,{guest},")) == arena


def test_every_column_is_obeyed_and_written_back():
    source = STORED / "every-column.csv"
    plan = plan_of(source, "-o", "out.csv")
    for given, written in zip(rows_of(source), rows_of("out.csv"), strict=True):
        assert written == given | {"offset": given["offset"] or written["offset"]}
        assert int(written["offset"]) % int(given["alignment"]) == 0
    for checked in (["out.csv"], [source, "out.csv"], [source, "plan.json"]):
        assert f"need {arena_of(plan)} bytes" in snugfit("check", *checked).stdout


def test_a_hint_is_only_a_hint():
    assert arena_of(plan_of_text(f"{HEADER},hint", "a,0,2,10,500", "b,0,2,10,500")) == 20


def test_pins_that_collide_are_bad_to_plan_and_a_fault_to_check():
    pinned = write("pinned.csv", f"{HEADER},offset\na,0,2,10,0\nb,1,3,10,9\n")
    for message in (refusal("plan", pinned), fault(pinned)):
        assert all(part in message for part in ["pinned.csv", "'a'", "'b'", "[9, 10)"])


def test_a_header_alone_needs_nothing():
    assert arena_of(plan_of_text(HEADER)) == 0


def test_the_csv_of_a_model_that_shares_nothing_checks_on_its_own():
    plan = plan_of(EXAMPLE_MODEL, "--share=none", "-o", "out.csv")
    assert [row["id"] for row in rows_of("out.csv")] == list(by_name(plan))
    assert f"need {arena_of(plan):,} bytes" in snugfit("check", "out.csv").stdout


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SAVED = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": CLEAN.replace(",", ";"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": CLEAN.replace(HEADER, "ID,Lower,UPPER,Size"),
    "blank rows": each_line(lambda line: f"\n{line}\n,,,"),
    "title": "Buffers of the camera, revision 2\n\n" + CLEAN,
    "comments": each_line(lambda line: f"# a note\n{line}"),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "column order": each_line(lambda line: ",".join(reversed(line.split(",")))),
    "further columns": each_line(lambda line: f"note,{line},,"),
    "decimals": CLEAN.replace("3072", "3072.0"),
    "thousands": CLEAN.replace("3072", '"3,072"'),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_was_saved(way):
    assert plan_of(write("saved.txt", SAVED[way])) == plan_of(EXAMPLE_CSV)


def test_windows_1252():
    saved = write("saved.csv", f"{HEADER}\ngröße €,0,1,4\n".encode("cp1252"))
    assert list(by_name(plan_of(saved))) == ["größe €"]


FORMULAS = ["=1+1", "+x", "-x", "@SUM(A1)", "\tx"]
ODD_NAMES = [
    "a,b",
    "a;b",
    'say "hi"',
    '"',
    "two\nlines",
    " padded ",
    "'",
    "'a",
    "#1",
    "007",
    "名前",
]


def test_odd_names_survive_and_no_spreadsheet_runs_them():
    names, text = FORMULAS + ODD_NAMES, io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerows([HEADER.split(","), *([name, 0, 1, 4] for name in names)])
    assert list(by_name(plan_of(write("odd.csv", text.getvalue()), "-o", "out.csv"))) == names
    assert [row["id"] for row in rows_of("out.csv")] == [f"'{f}" for f in FORMULAS] + ODD_NAMES
    assert list(by_name(plan_of("out.csv", "-o", "again.csv"))) == names
    assert Path("again.csv").read_bytes() == Path("out.csv").read_bytes()


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ("b,0,2,-4", 7, "negative"),
        ("b,0,2,4.5", 7, "not a whole number"),
        ("b,0,2,big", 7, "not a number"),
        ("b,0,2,99999999999999999999", 7, "too large"),
        ("b,0,2,1.23457E+11", 7, "rounded"),
        ("b,0,2,9223372036854775807", 1, "too large"),
        ("b,0,2", 6, "empty"),
        ("b,0,2,4,000", 9, "5 cells"),
        ("b,2,2,4", 1, "never live"),
        ("a,0,2,4", 1, "two buffers"),
        (",0,2,4", 1, "no id"),
        ('"b,0,2,4', 1, "never closed"),
    ],
)
def test_a_bad_row_is_located(line, column, cause):
    message = refusal("plan", write("bad.csv", f"{HEADER}\na,0,1,4\n{line}\n"))
    assert f"bad.csv:3:{column}: " in message
    assert cause in message
    assert message.endswith(f"  {line}\n  {'^':>{column}}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,lower,size\na,0,4", "upper is missing"),
        ("a,0,1,4", "no header"),
        ("id,lower,upper,end,size\na,0,1,1,4", "two columns"),
        ("id;lower;upper;size\na;0;1;4.000", "ones or thousands"),
        (f"{HEADER},gaps\na,0,5,4,2", "must be like"),
        (f"{HEADER},gaps\na,0,5,4,4-9", "outside its life"),
    ],
)
def test_a_bad_table_is_refused(text, cause):
    assert cause in refusal("plan", write("bad.csv", text))


def test_a_row_of_totals_is_not_taken_for_a_buffer():
    rows = [HEADER, "a,0,2,10", "b,1,3,20"]
    message = refusal("plan", write("sums.csv", "\n".join([*rows, "Total,1,5,30"])))
    assert "sums.csv:4:1: this row adds up the others" in message
    assert "total" in by_name(plan_of_text(*rows, "total,2,4,20"))


def test_text_in_an_encoding_that_is_not_read_is_named():
    text = "id,lower,upper,size\n層、一,0,1,4\n".encode("shift_jis")
    assert "save the file as UTF-8" in refusal("plan", write("other.csv", text))
