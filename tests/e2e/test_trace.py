"""Traces of a heap's events, and the heap algorithms through the command."""

from pathlib import Path

import pytest

from command import NO, arena_of, by_name, plan_of, refusal, snugfit, write
from random_buffers import random_csv

TRACE = """event,id,size,with
alloc,small,16,
alloc,large,64,
share,view,,large
alloc,empty,0,
free,small,,
free,large,,
alloc,late,32,
free,view,,
free,late,,
free,empty,,
"""
PEAK = 64 + 32
CLASSICS = ["no-reuse", "tflm", "spatial", "temporal", "lazy-best-fit", "size-runs"]


def offsets_of(plan):
    return {name: buffer["offset"] for name, buffer in by_name(plan).items()}


@pytest.mark.parametrize("algorithm", ["auto", *CLASSICS])
def test_a_shared_chunk_lives_until_its_last_buffer_is_freed(algorithm):
    source = write("heap.trace", TRACE)
    offsets = offsets_of(plan_of(source, "--algorithm", algorithm, "--align=32"))
    assert offsets["view"] == offsets["large"]
    assert not offsets["large"] - 32 < offsets["late"] < offsets["large"] + 64
    assert offsets["empty"] == 0
    assert all(offset % 32 == 0 for offset in offsets.values())
    snugfit("check", source, "plan.json")


def test_lazy_best_fit_extends_the_hole_at_the_end():
    rows = "event,id,size\nalloc,a,8\nalloc,b,4\nfree,a\nalloc,c,20\nfree,b\nfree,c\n"
    plan = plan_of(write("heap.trace", rows), "--algorithm=lazy-best-fit")
    assert offsets_of(plan) == {"a": 0, "c": 0, "b": 20}


def test_of_several_algorithms_the_best_is_kept():
    source = write("buffers.csv", random_csv(60))
    sizes = {name: arena_of(plan_of(source, "--algorithm", name)) for name in CLASSICS}
    assert len(set(sizes.values())) > 3
    for names in (CLASSICS, CLASSICS[::-1], CLASSICS[-2:], ["no-reuse", "temporal"]):
        best = arena_of(plan_of(source, "--algorithm", ",".join(names)))
        assert best == min(sizes[name] for name in names)


def test_no_fragmentation_gives_the_peak_and_no_offsets():
    command = ["plan", write("heap.trace", TRACE), "--algorithm=no-fragmentation"]
    assert f" {PEAK:,} bytes" in snugfit(*command, "--capacity", PEAK).stdout
    assert "even with no" in snugfit(*command, "--capacity", PEAK - 1, expect=NO).stderr
    assert "no offsets" in refusal(*command, "-o", "plan.json")


def test_no_fragmentation_judges_the_peak_and_not_a_plan():
    pair = write("pair.csv", "id,lower,upper,size\na,0,2,1\nb,0,2,1\n")
    command = ["plan", pair, "--algorithm=no-fragmentation", "--align=64", "--capacity=10"]
    assert " 2 bytes" in snugfit(*command).stdout
    snugfit(*command, "--reserve=9", expect=NO)


@pytest.mark.parametrize("names", ["best", "spatial,", "spatial,no-fragmentation", ""])
def test_an_unknown_algorithm_is_answered_with_the_known_ones(names):
    assert "lazy-best-fit" in refusal("plan", write("heap.trace", TRACE), f"--algorithm={names}")


@pytest.mark.parametrize(
    "content",
    [
        TRACE,
        "\ufeff" + TRACE.replace("\n", "\r\n"),
        TRACE.replace(",", ";"),
        TRACE.replace(",", "\t"),
        TRACE.replace(",", " , "),
        TRACE.replace("alloc", "ALLOC").replace("event,id", "Event,ID"),
        "Heap of main\n\n" + TRACE.replace("\n", "\n\n"),
        TRACE.replace(",,\n", "\n"),
        TRACE.encode("utf-16"),
    ],
)
def test_a_trace_is_read_however_it_was_saved(content):
    snugfit("convert", write("input", content), "-o", "again.trace")
    assert Path("again.trace").read_text() == TRACE


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("alloc,small,1,", "'small' is allocated twice"),
        ("free,late,,", "'late' is freed twice"),
        ("free,ghost,,", "'ghost' is unknown"),
        ("share,new,,ghost", "'ghost' is unknown"),
        ("share,new,,", "names no buffer"),
        ("alloc,new,8,", "'new' is never freed"),
        ("alloc,new,-8,", "is negative"),
        ("alloc,new,,", "'new': its size"),
        ("alloc,new,1,024,", "cut short by a comma"),
        ("alloc,new,1,048,576,", "5 cells, and the header 4"),
        ("alloc,,8,", "no id"),
        ("resize,late,8,", "alloc, free or share"),
    ],
)
def test_a_wrong_event_is_refused_with_its_line(row, words):
    message = refusal("plan", write("heap.trace", TRACE + row))
    assert f"heap.trace:{len(TRACE.splitlines()) + 1}:" in message
    assert words in message
