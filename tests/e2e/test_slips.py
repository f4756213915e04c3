"""A misspelt key or column, or a number with two meanings, is named. Other keys are ignored."""

import copy

import pytest

from command import EXAMPLE_GRAPH, ROOT, STORED, plan_of, refusal, snugfit, write

GRAPH = {
    "format": 1,
    "tensors": [
        {"name": "x", "bytes": 64, "kind": "input"},
        {"name": "y", "bytes": 64, "kind": "output", "align": 8, "reusable": False},
    ],
    "ops": [{"inputs": ["x"], "outputs": ["y"], "effects": True, "inplace": []}],
}
INSTANCE = (ROOT / "examples/instance.json").read_text()
CSV = "id,lower,upper,size,alignment,offset,gaps\na,0,5,40,64,64,2-3\n"
TRACE = "event,id,size,with\nalloc,a,8,\nshare,b,,a\nfree,a,,\nfree,b,,\n"
INI = """[Model]
batch_size = 2
[Optimizer]
type = sgd
[dense]
input_shape = 1:1:8
TYPE = fully_connected
unit = 4
"""


def misspelt(source, right, wrong):
    text = source.read_text()
    assert f'"{right}"' in text
    return write("bad.json", text.replace(f'"{right}"', f'"{wrong}"', 1))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        *(
            ("inputs", wrong)
            for wrong in ["input", "Inputs", "inptus", "imputs", "nputs", "inputs "]
        ),
        ("inputs", "onputs"),
        ("outputs", "ouputs"),
        ("effects", "affects"),
        ("kind", "lind"),
        ("inplace", "in_place"),
        ("effects", "effect"),
        ("align", "alignment"),
        ("reusable", "reuseable"),
        ("kind", "knid"),
        ("bytes", "byte"),
        ("tensors", "tensor"),
        ("ops", "op"),
        ("format", "fromat"),
    ],
)
def test_a_key_of_a_graph(right, wrong):
    message = refusal("plan", misspelt(write("graph.json", GRAPH), right, wrong))
    assert f'has no "{right}", but has "{wrong}"' in message


@pytest.mark.parametrize(("right", "wrong"), [("output", "ouput"), ("input", "inptu")])
def test_a_kind_of_tensor(right, wrong):
    message = refusal("plan", misspelt(write("graph.json", GRAPH), right, wrong))
    assert f"no kind '{wrong}': write '{right}'" in message


def test_a_call_is_not_lost():
    message = refusal("plan", misspelt(STORED / "graph-1.json", "call", "calls"))
    assert 'has no "call", but has "calls"' in message


def test_keys_of_ones_own_are_ignored():
    graph = copy.deepcopy(GRAPH)
    common = "id notes comment doc metadata layout device color index scope origin x_input"
    graph |= dict.fromkeys(f"{common} version producer model names".split(), 1)
    for tensor in graph["tensors"]:
        tensor |= dict.fromkeys(f"{common} dtype size scale strides share dims".split(), 1)
    graph["ops"][0] |= dict.fromkeys(
        f"{common} op_type attrs axis sharding flags cost input input_shapes".split(), 1
    )
    assert plan_of(write("own.json", graph)) == plan_of(write("graph.json", GRAPH))


@pytest.mark.parametrize(("right", "wrong"), [("reads", "read"), ("offset", "ofset")])
def test_a_key_of_a_plan(right, wrong):
    plan = write("good.json", plan_of(EXAMPLE_GRAPH))
    assert f'but has "{wrong}"' in refusal("check", EXAMPLE_GRAPH, misspelt(plan, right, wrong))


def test_a_key_of_a_target():
    target = misspelt(STORED / "target-1.json", "capacity", "capcity")
    assert '"capcity"' in refusal("plan", EXAMPLE_GRAPH, "--target", target)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        *(("usage_limit", wrong) for wrong in ["usage_limt", "usageLimit", "usage-limits"]),
        ("usages", "usage"),
        ("problem", "probelm"),
    ],
)
def test_a_key_of_an_instance(right, wrong):
    message = refusal("shard", misspelt(write("good.json", INSTANCE), right, wrong))
    assert f'has no "{right}", but has "{wrong}"' in message


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        *((CSV, "alignment", wrong) for wrong in ["align", "allignement", "Alignment_bytes"]),
        (CSV, "offset", "ofset"),
        (CSV, "offset", "iffset"),
        (CSV, "gaps", "gap"),
        (CSV, "upper", "uper"),
        (CSV, "size", "size (bytes)"),
        (TRACE, "with", "wiht"),
        (TRACE, "event", "evnt"),
    ],
)
def test_a_column(text, right, wrong):
    message = refusal("plan", write("bad.txt", text.replace(right, wrong)))
    assert f"the column {right} is missing, but there is '{wrong}'" in message


@pytest.mark.parametrize(
    "own", ["name", "layer", "power", "hit", "maps", "aligned_size", "x_align"]
)
def test_a_column_of_ones_own_is_ignored(own):
    assert plan_of(write("own.csv", f"id,lower,upper,size,{own}\na,0,1,4,7\n"))["buffers"]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("type", "typ"), ("TYPE", "tpye"), ("unit", "units"), ("batch_size", "batchsize")],
)
def test_a_key_of_an_ini(right, wrong):
    assert f"'{wrong}'" in refusal("plan", write("bad.ini", INI.replace(right, wrong)))


@pytest.mark.parametrize(
    ("keys", "wrong"),
    [("backbone = inner.ini\ntrainible = false", "trainible"), ("backbon = inner.ini", "backbon")],
)
def test_a_key_of_a_backbone(keys, wrong):
    write("inner.ini", INI)
    assert f"'{wrong}'" in refusal("plan", write("bad.ini", f"[Model]\n[base]\n{keys}\n"))


@pytest.mark.parametrize("number", ["2.000", "3.072", "128.000"])
@pytest.mark.parametrize(
    "text",
    [
        *(CSV.replace("40", "N").replace(",", mark) for mark in ",;\t|"),
        TRACE.replace("8", "N"),
        INI.replace("4", "N"),
        '{"tensors": [{"name": "x", "bytes": N, "kind": "input"}], "ops": []}',
        INSTANCE.replace("140", "N"),
    ],
    ids=["commas", "semicolons", "tabs", "bars", "trace", "ini", "graph", "instance"],
)
def test_a_point_that_may_separate_thousands(text, number):
    command = "shard" if "problem" in text else "plan"
    snugfit(command, write("good.txt", text.replace("N", "2000.000")))
    reason = refusal(command, write("bad.txt", text.replace("N", number))).splitlines()[0]
    assert "ones or thousands" in reason
    assert number in reason


@pytest.mark.parametrize(
    "number", ["2,000", "1,024", "1.048.576", "1'024", "1 024", "40,5", "10,24"]
)
def test_no_other_separator_is_guessed_at(number):
    message = refusal("plan", write("bad.csv", f"id;lower;upper;size\na;0;1;{number}\n"))
    assert message.splitlines()[0].endswith(f": {number}")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("]", ",]", "no comma before ']'"),
        ("}", ",\n}", "no comma before '}'"),
        ("[", "[ // a note\n", "no comments"),
    ],
)
@pytest.mark.parametrize("command", ["plan", "shard"])
def test_what_json_forbids_is_named(command, old, new, cause):
    text = INSTANCE if command == "shard" else EXAMPLE_GRAPH.read_text()
    before, _, after = text.rpartition(old)
    assert cause in refusal(command, write("bad.json", before + new + after))
