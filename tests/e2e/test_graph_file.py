"""Graph files: what they mean, how they convert, and how their errors read."""

import json
import random
import re
from pathlib import Path

import pytest

from command import (
    EXAMPLE_CSV,
    EXAMPLE_GRAPH,
    EXAMPLE_MODEL,
    STORED,
    attempt,
    by_name,
    plan_of,
    read_json,
    refusal,
    snugfit,
    write,
)
from damage import MUTATIONS, damaged_syntax
from random_models import random_model


def tensor(name, kind=None, size=8, **fields):
    return {"name": name, "bytes": size, **({"kind": kind} if kind else {}), **fields}


def op(inputs, outputs, **fields):
    return {"inputs": inputs.split(), "outputs": outputs.split(), **fields}


def graph(tensors, ops):
    """One tensor or operator a line, from line 2 on: x, y, the other tensors, the operators."""
    lines = [",\n".join(map(json.dumps, part)) for part in ([*ENDS, *tensors], ops)]
    return write("graph.json", '{{"format": 1, "tensors": [\n{}], "ops": [\n{}]}}'.format(*lines))


ENDS = [tensor("x", "input"), tensor("y", "output")]


def lives(plan):
    return {name: (buffer["lower"], buffer["upper"]) for name, buffer in by_name(plan).items()}


def test_lifetimes_follow_the_kinds():
    tensors = [tensor("w", "constant"), tensor("folded", "constant"), tensor("h"), tensor("unread")]
    source = graph(
        tensors, [op("w", "folded"), op("x folded", "h unread"), op("h", "y"), op("h", "")]
    )
    plan = plan_of(source, "--keep-order")
    assert lives(plan) == {"x": (0, 1), "unread": (0, 1), "h": (0, 3), "y": (1, 3)}
    assert [step["op"] for step in plan["steps"]] == [1, 2, 3]
    assert plan["steps"][0]["reads"] == [*plan["inputs"], None]
    assert lives(plan_of(source, "--keep-order", "--keep-inputs"))["x"] == (0, 3)


def test_an_operator_waits_for_a_later_one():
    plan = plan_of(graph([tensor("h")], [op("h", "y"), op("x", "h")]))
    assert [step["op"] for step in plan["steps"]] == [1, 0]


def test_regions_nest_in_the_plan_and_steps_count_depth_first():
    source = read_json(STORED / "graph-1.json")
    plan = plan_of(STORED / "graph-1.json", "--keep-order")
    ops = [op for region in [source, *source["regions"]] for op in region["ops"]]

    def depth_first(steps):
        for step in steps:
            yield step
            for region in step.get("regions", []):
                yield from depth_first(region)

    steps = list(depth_first(plan["steps"]))
    assert {ops[step["op"]]["name"] for step in steps} == {op["name"] for op in ops} - {"fold"}
    for now, step in enumerate(steps):
        called = ops[step["op"]].get("call", {}).get("regions", [])
        assert len(step.get("regions", [])) == len(called)
        for name, index in zip(ops[step["op"]]["inputs"], step["reads"], strict=True):
            if index is not None:
                buffer = plan["buffers"][index]
                assert buffer["name"] == name
                assert buffer["lower"] <= now < buffer["upper"]


def assert_converts_to_a_fixed_point(source):
    snugfit("convert", source, "-o", "once.json")
    snugfit("convert", "once.json", "-o", "twice.json")
    assert Path("once.json").read_bytes() == Path("twice.json").read_bytes()
    # The graph has the kernels' scratch, which the model's own plan leaves to the runtime.
    has_scratch = '"scratch"' in Path("once.json").read_text()
    plan_of("once.json" if has_scratch else source)
    snugfit("check", "once.json", "plan.json")


@pytest.mark.parametrize("source", [EXAMPLE_GRAPH, EXAMPLE_MODEL, STORED / "graph-1.json"])
def test_convert_reaches_a_fixed_point(source):
    assert_converts_to_a_fixed_point(source)
    assert plan_of("once.json") == plan_of(source)


@pytest.mark.parametrize("seed", range(10))
def test_a_random_model_converts_to_a_fixed_point(seed):
    assert_converts_to_a_fixed_point(write("m.tflite", random_model(seed, True).to_bytes()))


def test_odd_names_survive():
    names = ['"', "\\", "a\nb", "\x01", "é", "\U0001f600", "\u2028", "x" * 5000]
    source = graph(map(tensor, names), [{"inputs": ["x"], "outputs": ["y", *names]}])
    assert_converts_to_a_fixed_point(source)
    assert set(by_name(plan_of("once.json"))) == {"x", "y", *names}


def test_a_name_that_is_not_utf_8_still_makes_json():
    model = (
        EXAMPLE_MODEL.read_bytes().replace(b"pooled", b"po\xffled").replace(b"scores", b"po\xfeled")
    )
    assert_converts_to_a_fixed_point(write("m.tflite", model))
    assert len(by_name(read_json("plan.json"))) == len(plan_of(EXAMPLE_MODEL)["buffers"])


def test_bare_buffers_make_no_graph():
    assert "no operators" in refusal("convert", EXAMPLE_CSV, "-o", "graph.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_however_it_was_saved(encoding):
    text = json.dumps(read_json(EXAMPLE_GRAPH) | {"note": [{}]}, indent="\t", sort_keys=True)
    saved = write("saved", text.replace("\n", "\r\n").encode(encoding))
    assert plan_of(saved) == plan_of(EXAMPLE_GRAPH)


@pytest.mark.parametrize(
    ("tensors", "ops", "culprit", "cause"),
    [
        ([tensor("h", size=-4)], [], "-4", "negative"),
        ([tensor("h", size=1.5)], [], "1.5", "whole number"),
        ([tensor("h", size=2**64)], [], str(2**64), "too large"),
        ([tensor("h", size=[])], [], "[]", "number"),
        ([{"name": "h"}], [], '{"name": "h"', '"bytes"'),
        ([tensor("x", size=9)], [], '{"name": "x", "bytes": 9', "two tensors"),
        ([], [op("x typo", "y")], '"typo"', "no tensor 'typo'"),
        ([], [op("x", "y"), op("", "y")], '{"inputs": []', "written twice"),
        ([tensor("h")], [op("x h", "y")], '{"inputs"', "reads tensor 'h'"),
        ([tensor("h")], [op("h", "y"), op("y", "h")], '{"inputs"', "cycle"),
        ([], [op("x", "y", inplace=[["y"]])], '["y"]]', "[output, input]"),
        ([], [op("x", "y", call={"kind": "call", "regions": [0]})], '{"inputs"', "not exist"),
    ],
)
def test_an_error_points_at_its_line_and_column(tensors, ops, culprit, cause):
    source = graph(tensors, ops)
    message = refusal("plan", source)
    assert cause in message
    line, column = map(int, re.match(r"snugfit: graph.json:(\d+):(\d+): ", message).groups())
    assert source.read_text().splitlines()[line - 1][column - 1 :].startswith(culprit)


def test_sizes_that_overflow_together_are_refused():
    huge = [tensor(name, "input", 2**61) for name in "abcde"]
    assert "too large" in refusal("plan", graph(huge, [op("x", "y")]))


def test_deep_nesting_is_refused():
    assert "deep" in refusal("plan", write("deep.json", '{"tensors": ' + "[" * 100_000))


def python_accepts(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def test_json_is_what_python_says_it_is():
    """The damage is under a key that Snugfit ignores, so syntax alone decides."""
    value = r'{"a": [1, -0.5e+10, 0, true, null], "b\n\u00e9\\": {"": [[], {}, "x/y"]}, "c": false}'
    chance, verdicts = random.Random(0), set()
    for _ in range(3 * MUTATIONS):
        text = f'{{"format": 1, "tensors": [], "ops": [], "note": {damaged_syntax(value, chance)}}}'
        result = attempt("plan", "-", stdin=text.encode())
        assert result.returncode == (0 if python_accepts(text) else 2), text
        verdicts.add(result.returncode)
    assert verdicts == {0, 2}


@pytest.mark.parametrize("kind", ["outputs", " output", "Output ", "output."])
def test_a_slip_in_a_kind_does_not_make_an_output_a_plain_value(kind):
    text = EXAMPLE_GRAPH.read_text().replace('"kind": "output"', f'"kind": "{kind}"')
    assert f"no kind '{kind}': write 'output'" in refusal("plan", write("graph.json", text))
