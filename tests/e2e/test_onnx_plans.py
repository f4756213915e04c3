"""Plans of ONNX models, run in one arena, give the bits of a plain run on ONNX Runtime."""

import copy
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import parser

from command import ROOT, arena_of, by_name, plan_of, row, snugfit, write
from onnx_arena import Run, assert_same, plain_run, planned, prove
from onnx_networks import Network
from onnx_nodes import inferred

EXAMPLE = ROOT / "examples" / "attention.onnx"
SEEDS = int(os.environ.get("SNUGFIT_SEEDS", 20))


def example_feeds(normalise):
    tokens = np.random.default_rng(0).normal(size=(2, 32, 8)).astype(np.float32)
    return {"tokens": tokens, "normalise": np.array(normalise)}


def test_the_example_runs_in_its_arena():
    run = prove(onnx.load(EXAMPLE), [example_feeds(True), example_feeds(False)], "--dim=batch=2")
    assert run.shared >= 10


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize(("size", "depth"), [(30, 0), (10, 2)])
def test_random_networks_run_in_their_arenas(seed, size, depth):
    network = Network(seed, size, depth)
    prove(network.model, [network.feeds])


def loop_of(state, results, nodes, start='three, ""'):
    return f"Loop({start}, {state[0]}) <body = turn (int64 i, bool go, {state[1]})" + (
        f" => (bool again, {results}) {{ {nodes} }}>"
    )


GO_ON = "again = Identity(go)"
POSITIVE = "mean = ReduceMean<keepdims = 0>(x) up = Greater(mean, zero)"
ROWS = "means = ReduceMean<axes = [1], keepdims = 0>(x) keep = Greater(means, zero)"

# Each makes y from x, a float[4, 16].
CASES = {
    "branches of different sizes": f"""{POSITIVE}
        r = If(up) <then_branch = a () => (float[] p) {{ p = Concat<axis = 0>(x, x) }},
                    else_branch = b () => (float[] q) {{ q = Tanh(x) }}>
        n = Neg(r) y = Concat<axis = 0>(n, x, r)""",
    "a branch that may be broadcast": f"""{POSITIVE}
        r = If(up) <then_branch = a () => (float[] p) {{ p = ReduceMax<axes = [0]>(x) }},
                    else_branch = b () => (float[] q) {{ q = Tanh(x) }}>
        y = Add(r, x)""",
    "branches that transpose": f"""{POSITIVE}
        r = If(up) <then_branch = a () => (float[] p) {{ p = Transpose(x) }},
                    else_branch = b () => (float[] q) {{ q = Tanh(x) }}>
        s = Shape(r) ones = ConstantOfShape(s) y = Add(r, ones)""",
    "a branch that may be expanded": f"""{POSITIVE}
        r = If(up) <then_branch = a () => (float[] p) {{ p = ReduceMax<axes = [0]>(x) }},
                    else_branch = b () => (float[] q) {{ q = Tanh(x) }}>
        s = Shape(x) y = Expand(r, s)""",
    "a slice that may be whole": """means = ReduceMean<axes = [0], keepdims = 0>(x)
        keep = Greater(means, zero) at = NonZero(keep) n = Shape<start = 1>(at) o = Sub(n, n)
        y = Slice(x, o, n, ones1)""",
    "swapped state": "n = Neg(x) a, b = "
    + loop_of(("x, n", "float[] p, float[] q"), "float[] q, float[] p", GO_ON)
    + " y = Concat<axis = 0>(a, b)",
    "state swapped through views": "n = Tanh(x) a, b = "
    + loop_of(
        ("x, n", "float[] p, float[] q"),
        "float[] u, float[] v",
        f"{GO_ON} u = Identity(q) v = Identity(p)",
    )
    + " y = Sub(a, b)",
    "state passed through": "n = Neg(x) a, b = "
    + loop_of(("x, n", "float[] p, float[] q"), "float[] p, float[] s", f"{GO_ON} s = Add(p, q)")
    + " y = Mul(a, b)",
    "growing state": "r = "
    + loop_of(("x", "float[] p"), "float[] q", f"{GO_ON} t = Tanh(p) q = Concat<axis = 0>(t, x)")
    + " y = Concat<axis = 0>(r, x)",
    "shrinking state": "r = "
    + loop_of(("x", "float[] p"), "float[] q", f"{GO_ON} q = Slice(p, ones1, far)")
    + " n = Neg(r) y = Concat<axis = 0>(n, r, x)",
    "state that grows until data stops it": "y = "
    + loop_of(
        ("x", "float[] p"),
        "float[] q",
        f"{POSITIVE} again = Identity(up) q = Concat<axis = 0>(p, x)",
        "three, yes",
    ),
    "outputs gathered until data stops them": "r, s = "
    + loop_of(
        ("x", "float[] p"),
        "float[] q, float[] t",
        f"{POSITIVE} again = Identity(up) q = Add(p, x) t = Tanh(q)",
        "three, yes",
    )
    + " f = Flatten<axis = 2>(s) y = Concat<axis = 0>(f, r)",
    "a condition that only the body gives": "r = "
    + loop_of(
        ("x", "float[] p"), "float[] q", f"{POSITIVE} again = Identity(up) q = Slice(p, ones1, far)"
    )
    + " s = Shape(r) y = Expand(limit, s)",
    "a loop that only data ends": "y = "
    + loop_of(
        ("x", "float[] p"),
        "float[] q",
        "q = Add(p, p) m = ReduceL1<keepdims = 0>(q) again = Less(m, limit)",
        '"", yes',
    ),
    "the turn's number as an index": "r, y = "
    + loop_of(
        ("x", "float[] p"), "float[] q, float[] t", f"{GO_ON} t = Gather(p, i) q = Add(p, t)"
    ),
    "a sequence": "empty = SequenceEmpty() all = "
    + loop_of(
        ("empty", "seq(float[]) p"),
        "seq(float[]) q",
        f"{GO_ON} g = Gather(x, i) t = Tanh(g) q = SequenceInsert(p, t)",
    )
    + " y = ConcatFromSequence<axis = 0>(all)",
    "a scan along columns": """start = ReduceMax<axes = [1], keepdims = 0>(x)
        r, y = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [1],
            body = turn (float[] p, float[] c) => (float[] q, float[] t) {
                q = Add(p, c) t = Tanh(q) }>""",
    "rows chosen by data": f"""{ROWS} c = Compress<axis = 0>(x, keep) t = Tanh(c)
        y = Concat<axis = 0>(t, x, c)""",
    "indices chosen by data": """keep = Greater(x, zero) at = NonZero(keep) pairs = Transpose(at)
        found = GatherND(x, pairs) s = Shape(found) e = Expand(limit, s) y = Add(found, e)""",
    "a function's attribute": "a = local.Pair<along = 0>(x) y = local.Pair<along = 1>(a)",
}


def model_of(nodes):
    return parser.parse_model(f"""<ir_version: 8, opset_import: ["": 17, "local": 1]>
        case (float[4, 16] x) => (float[] y)
        <float zero = {{0}}, float limit = {{900}}, int64 three = {{3}}, bool yes = {{1}},
         int64[1] ones1 = {{1}}, int64[1] far = {{99}}> {{ {nodes} }}
        <domain: "local", opset_import: ["": 17]>
        Pair <along> (p) => (q) {{ t = Tanh(p) q = Concat<axis: int = @along>(t, p) }}""")


@pytest.mark.parametrize("name", CASES)
def test_regions_and_sizes_that_depend_on_data(name):
    x = np.random.default_rng(1).normal(size=(4, 16)).astype(np.float32)
    prove(model_of(CASES[name]), [{"x": value} for value in (x, -x, abs(x), -abs(x))])


NOTHING = "Slice(x, far, far)"
# Valid, though no exporter would write them.
UNUSUAL = {
    "an empty output": f"e = {NOTHING} y = Concat<axis = 0>(e, e)",
    "an empty part": f"e = {NOTHING} t = Tanh(x) y = Concat<axis = 0>(e, t, e, t)",
    "a constant output": "y = Neg(limit)",
    "an unread result": "t = Tanh(x) a, b = Split(t) y = Identity(x)",
    "one tensor carried twice": "t = Tanh(x) a, b = "
    + loop_of(("t, t", "float[] p, float[] q"), "float[] s, float[] q", f"{GO_ON} s = Add(p, t)")
    + " y = Sum(a, b, t)",
    "an empty state": f"e = {NOTHING} y = "
    + loop_of(("e", "float[] p"), "float[] q", f"{GO_ON} q = Concat<axis = 0>(p, x)"),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_model_runs_in_its_arena(name):
    prove(model_of(UNUSUAL[name]), [{"x": np.arange(64, dtype=np.float32).reshape(4, 16) / 64}])


def padding_to(length, name):
    return f" rows = Shape<end = 1>({name}) rest = Sub({length}, rows) pad = ConstantOfShape(rest)"


COUNT = CASES["rows chosen by data"] + " n = Shape<end = 1>(c) two = Add(ones1, ones1) "
PAD = " pad = ConstantOfShape(rest)"
# With the most elements that `pad` can have.
LARGEST_WITH_LESS = [
    (CASES["branches of different sizes"] + padding_to("far", "r"), 95),
    (CASES["state that grows until data stops it"] + padding_to("far", "y"), 95),
    (CASES["outputs gathered until data stops them"] + padding_to("far", "s"), 98),
    (CASES["rows chosen by data"] + padding_to("far", "c"), 99),
    (CASES["growing state"].replace(GO_ON, GO_ON + padding_to("far", "p")), 95),
    (COUNT + "rest = Mod(n, two)" + PAD, 1),
    (COUNT + "short = Sub(two, n) rest = Relu(short)" + PAD, 2),
    (COUNT + "is_one = Equal(n, ones1) rest = Where(is_one, far, n)" + PAD, 99),
]


@pytest.mark.parametrize(("nodes", "most"), LARGEST_WITH_LESS, ids=range(len(LARGEST_WITH_LESS)))
def test_a_size_that_is_largest_with_less_data_has_its_bound(nodes, most):
    assert inferred(model_of(nodes))["pad"] == ("float32", [most])


def branching(then, other):
    return model_of(f"""{POSITIVE}
        y = If(up) <then_branch = a () => (float[] p) {{ p = {then} }},
                    else_branch = b () => (float[] q) {{ q = {other} }}>""")


IMPOSSIBLE = ["MatMul(x, x)", "Reshape(x, far)", "Tile(x, far)", "Concat<axis = 0>(x, zero)"]


@pytest.mark.parametrize("impossible", IMPOSSIBLE)
@pytest.mark.parametrize("is_else", [False, True])
def test_a_branch_that_cannot_run_with_these_shapes_is_left_out(impossible, is_else):
    model = branching(*["Tanh(x)", impossible][:: 1 if is_else else -1])
    assert inferred(model)["y"] == ("float32", [4, 16])
    summary = " ".join(snugfit("plan", "-", stdin=model.SerializeToString()).stdout.split())
    assert f"left out, first the {'else' if is_else else 'then'}_branch of 'y'" in summary


def test_a_branch_is_not_left_out_for_any_other_fault():
    assert "do not agree" in inferred(branching("MatMul(x, x)", "MatMul(x, x)"))
    assert "the operator is unknown" in inferred(branching("local.Warp(x)", "Tanh(x)"))
    by_data = "ArgMax<axis = 0>(x) s = Squeeze(p) t = Expand(x, s)"
    assert "--shape t=" in inferred(branching(by_data, "Tanh(x)"))


def test_the_proof_fails_when_a_buffer_is_moved_shortened_or_freed_early():
    model, feeds = onnx.load(EXAMPLE), example_feeds(True)
    graph, plan = planned(model, "--dim=batch=2")
    faults = [
        ("values", "offset", by_name(plan)["scores"]["offset"]),
        ("scores", "offset", by_name(plan)["queries"]["offset"]),
        ("mean", "offset", by_name(plan)["refined"]["offset"]),
        ("merged", "offset", by_name(plan)["scores"]["size"]),  # A view, no longer in place.
        ("tokens", "upper", 1),
        ("shares", "size", 64),
    ]
    for name, key, value in faults:
        broken = copy.deepcopy(plan)
        by_name(broken)[name][key] = value
        with pytest.raises(AssertionError):
            assert_same(Run(model, graph, broken).outputs(feeds), plain_run(model, feeds))


def test_the_proof_fails_when_a_kernel_could_not_work_in_place():
    model = model_of("t = Tanh(x) y = Transpose(t)")
    graph, _ = planned(model)
    graph["ops"][1]["inplace"] = [["y", "t"]]
    run = Run(model, graph, plan_of(write("wrong.json", graph)))
    with pytest.raises(AssertionError, match="Transpose"):
        run.outputs({"x": np.arange(64, dtype=np.float32).reshape(4, 16) / 64})


@pytest.mark.parametrize("seed", range(4))
def test_the_graph_file_plans_as_the_model_does(seed):
    _, plan = planned(Network(seed, 12, depth=2).model)
    assert plan_of("graph.json", "--effort=2") == plan


def layers():
    nodes = "h0 = Tanh(x)"
    for k in range(6):
        nodes += f" m{k} = MatMul(h{k}, w{k}) h{k + 1} = Tanh(m{k})"
    model = model_of(nodes + " y = Add(h6, h0)")
    for k in range(6):
        weights = np.eye(16, dtype=np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, f"w{k}"))
    return write("layers.onnx", model.SerializeToString())


def test_training_keeps_weights_and_activations():
    sgd, adam = (
        snugfit("plan", layers(), "--train", "--optimizer", name).stdout for name in ("sgd", "adam")
    )
    weights = 6 * 16 * 16 * 4
    assert row(sgd, "Snugfit") >= weights + 6 * 4 * 16 * 4
    assert row(adam, "Snugfit") >= row(sgd, "Snugfit") + 2 * weights


def test_a_recomputed_plan_runs_in_less():
    model = model_of("""wide = Concat<axis = 1>(x, x, x, x) other = Tanh(wide)
        turned = Transpose(other) small = ReduceMax<keepdims = 0>(turned) y = Add(wide, small)""")
    graph, plan = planned(model)
    tight = plan_of("model.onnx", "--recompute", "--capacity", arena_of(plan) - 64)
    assert len(tight["steps"]) > len(plan["steps"])
    feeds = {"x": np.random.default_rng(0).normal(size=(4, 16)).astype(np.float32)}
    assert_same(Run(model, graph, tight).outputs(feeds), plain_run(model, feeds))


def test_a_target_gets_a_plan_that_passes_the_check():
    target = ROOT / "targets" / "stm32h743.json"
    plan = plan_of(layers(), "--target", target)
    assert {"w0", "w5", "y"} <= set(by_name(plan))
    snugfit("check", "layers.onnx", "plan.json", "--target", target)


@pytest.mark.skipif("SNUGFIT_CORPUS" not in os.environ, reason="SNUGFIT_CORPUS is not set")
def test_the_corpus_s_voice_detector_runs_in_its_arena():
    model = onnx.load(Path(os.environ["SNUGFIT_CORPUS"], "onnx", "silero_vad.onnx"))
    numbers = np.random.default_rng(0).normal(size=(2, 1, 512)).astype(np.float32)
    feeds = {"input": numbers[0], "state": numbers[..., :128].copy(), "sr": np.array(16000)}
    prove(model, [feeds], "--dim=batch=1", "--dim=sequence=512")
