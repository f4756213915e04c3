"""Traces of PyTorch's profiler."""

import gzip
import json
import random
import re
from decimal import Decimal

import pytest

from command import ROOT, arena_of, attempt, plan_of, refusal, row, snugfit, write
from damage import MUTATIONS, damaged_text

EXAMPLE = ROOT / "examples" / "profile.json.gz"
TEXT = gzip.decompress(EXAMPLE.read_bytes()).decode()
CUDA = {"Device Type": 1, "Device Id": 0}


def memory(ts, size, address, tid=1, **args):
    args = {"Bytes": size, "Addr": address, "Device Type": 0, "Device Id": -1, **args}
    return {"ph": "i", "name": "[memory]", "pid": 1, "tid": tid, "ts": ts, "args": args}


def span(ts, dur, name, cat="cpu_op", tid=1):
    return {"ph": "X", "cat": cat, "name": name, "pid": 1, "tid": tid, "ts": ts, "dur": dur}


def profile(*events):
    return write("profile.json", json.dumps({"traceEvents": events}, ensure_ascii=False))


def lives(source, *options):
    buffers = plan_of(source, *options)["buffers"]
    return [(b["name"], b["size"], b["lower"], b["upper"]) for b in buffers]


def summary(*arguments):
    return snugfit("plan", *arguments).stdout


def test_the_example_has_the_buffers_that_python_reads():
    events = json.loads(TEXT, parse_float=Decimal)["traceEvents"]
    changes = sorted((e for e in events if e["name"] == "[memory]"), key=lambda e: e["ts"])
    operators = [e for e in events if e["name"].startswith("aten::")]
    blocks, live = [], {}
    for now, event in enumerate(changes):
        if event["args"]["Bytes"] < 0:
            live.pop(event["args"]["Addr"])["upper"] = now
            continue
        around = [o for o in operators if o["ts"] <= event["ts"] <= o["ts"] + o["dur"]]
        name = max(around, key=lambda o: o["dur"])["name"] if around else ""
        blocks.append({"op": name, "size": event["args"]["Bytes"], "lower": now})
        live[event["args"]["Addr"]] = blocks[-1]
    for now, block in enumerate(live.values(), len(changes)):
        block["upper"] = now
    assert len(blocks) > len(live) > 0

    plan = plan_of(EXAMPLE, "--align", 1)
    for buffer, block in zip(plan["buffers"], blocks, strict=True):
        operator = re.search(r"aten::\w+|$", buffer["name"])[0]
        assert {"op": operator, **{k: buffer[k] for k in ("size", "lower", "upper")}} == block
    peak = max(event["args"]["Total Allocated"] for event in changes)
    assert arena_of(plan) == row(summary(EXAMPLE), "PyTorch") == peak
    snugfit("check", EXAMPLE, "plan.json", "--align", 1)


def shuffled(document):
    events = document["traceEvents"]
    return json.dumps(random.Random(0).sample(events, len(events)))


@pytest.mark.parametrize(
    "save",
    [
        shuffled,
        lambda document: json.dumps(document, sort_keys=True),
        lambda document: json.dumps({"note": "long" * 20_000, **document}),
        lambda document: TEXT.replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_other_ways_to_save_it_give_the_same_buffers(save):
    assert lives(write("saved", save(json.loads(TEXT)))) == lives(EXAMPLE)


def test_it_converts_to_a_table_of_events():
    snugfit("convert", "-", "--from", "trace", "-o", "events.trace", stdin=TEXT.encode())
    assert lives("events.trace") == lives(EXAMPLE)
    assert "no devices" in refusal("plan", "events.trace", "--only", "cpu")


def test_names_tell_the_innermost_scope_and_the_outermost_operator():
    source = profile(
        span(0, 50, 'my "step"', "user_annotation"),
        span(10, 10, "nn.Module: Linear_0", "python_function"),
        span(11, 8, "linear.py(1): forward", "python_function"),
        span(12, 1, "aten::empty"),
        span(12, 5, "aten::linear"),
        span(60, 9, "autograd::engine::evaluate_function: MulBackward0"),
        span(61, 2, "aten::mul"),
        span(80, 2, "é" * 100),
        *(memory(ts, 16, int(ts)) for ts in (12.5, 18, 30, 55, 62, 81)),
        memory(12.75, 16, 1, tid=2),
    )
    assert [name for name, *_ in lives(source)] == [
        "Linear_0/aten::linear#0",
        "block#1",
        "Linear_0#2",
        'my "step"#3',
        "block#4",
        "MulBackward0/aten::mul#5",
        "é" * 47 + "?#6",
    ]


def test_a_name_keeps_its_escaped_characters():
    name = "é层😀"
    text = json.dumps([{"ph": "X", **span(0, 9, name, "user_annotation")}, memory(1, 16, 1)])
    assert text.isascii()
    assert lives(write("escaped.json", text))[0][0] == f"{name}#0"


def test_events_without_their_other_half():
    source = profile(
        memory(1, 16, 100),
        memory(2, -32, 200),  # From before the recording.
        memory(3, 48, 100),  # The free before it is lost.
        memory(4, -48, 100),
        memory(5, -64, 100),  # The allocation before it is lost.
        memory(6, 80, 200),  # Never freed.
        memory(7, 0, 0),
    )
    assert lives(source) == [
        ("older#0", 32, 0, 2),
        ("block#1", 16, 1, 3),
        ("block#2", 48, 4, 5),
        ("block#3", 80, 6, 7),
    ]
    assert "lost the other half of 2 events" in " ".join(summary(source).split())


def test_nanoseconds_and_then_the_profilers_numbers_give_the_order():
    events = [
        memory("2", 32, 1, **{"Ev Idx": 2}),
        memory("2", -16, 1, **{"Ev Idx": 1}),
        memory("1", 16, 1, **{"Ev Idx": 3}),
    ]
    text = re.sub(r'"(\d)"', r"1700000000000000.00\g<1>4", json.dumps(events))
    assert lives(write("close.json", text)) == [("block#0", 16, 0, 1), ("block#1", 32, 2, 3)]


def test_the_fullest_device_is_planned_unless_another_is_chosen():
    def totals(allocated):
        return {**CUDA, "Total Allocated": allocated, "Total Reserved": 20_000}

    source = profile(
        memory(1, 64, 7),
        memory(2, 1024, 7, **totals(6536)),
        memory(3, 128, 7, **{**CUDA, "Device Id": 1}),
        memory(4, -512, 9, **totals(6024)),
    )
    text = summary(source)
    assert row(text, "Snugfit") == row(text, "PyTorch") == 1536
    assert row(text, "its cache") == 15_000
    assert re.search(r"of cuda:0\..*: cpu, cuda:1\..* 5000 bytes", " ".join(text.split()))
    assert lives(source, "--only", "cpu") == [("block#0", 64, 0, 1)]
    assert lives(source, "--only", "cuda:1") == [("block#0", 128, 0, 1)]
    assert "no device 'gpu'; it has: cpu, cuda:0" in refusal("plan", source, "--only", "gpu")


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([], "profile.json: this profile has no .* events.*profile_memory=True"),
        ([span(0, 1, "aten::add")], "profile_memory=True"),
        ([memory(0, 1.5, 1)], 'profile.json:1:18: .* needs "Bytes", as a whole number'),
        ([memory(0, 1, "0x10")], 'needs "Addr"'),
        ([memory(1e30, 1, 1)], 'needs "ts"'),
        ([memory(0, -(2**62), 1)], r"2\^62"),
        ([memory(0, 2**61, address) for address in range(9)], "too large"),
        ([memory(0, 1, 1, **{"Device Id": i}) for i in range(300)], "more than 256 devices"),
        ([3], "an object should come here"),
    ],
)
def test_refusals(events, message):
    assert re.search(message, refusal("plan", profile(*events)))


def test_a_file_cut_short_is_refused():
    assert re.search(
        r"cut.json:\d+:\d+: .*truncated", refusal("plan", write("cut.json", TEXT[:-9]))
    )
    assert "cut.gz" in refusal("plan", write("cut.gz", EXAMPLE.read_bytes()[:-200]))


@pytest.mark.parametrize("seed", range(5))
def test_damage_is_planned_or_refused(seed):
    chance = random.Random(seed)
    events = [span(0, 9, "aten::add"), memory(1, 8, 1, **{"Total Allocated": 8}), memory(2, -8, 1)]
    text = json.dumps({"traceEvents": events})
    for _ in range(MUTATIONS // 10):
        result = attempt("plan", write("damaged.json", damaged_text(text, chance)))
        assert result.returncode == 0 or (result.returncode, "damaged" in result.stderr) == (
            2,
            True,
        )
