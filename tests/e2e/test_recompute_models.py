"""Models whose own format has no way to say that an operator runs again."""

from pathlib import Path

import pytest

import micro
from command import NO, macro, read_json, refusal, snugfit, write
from layers import dense, join, svdf, vector_input
from random_networks import random_network
from tflite_builder import Model

MODULE = """HloModule skip
ENTRY main {
  x = f32[4,4] parameter(0)
  up = f32[4,256] constant({...})
  down = f32[256,4] constant({...})
  across = f32[256,256] constant({...})
  skip = f32[4,256] dot(x, up), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  a = f32[4,256] dot(skip, across), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  b = f32[4,256] dot(a, across), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  c = f32[4,4] dot(b, down), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  ROOT y = f32[4,256] dot(c, skip), lhs_contracting_dims={1}, rhs_contracting_dims={0}
}
"""


def skip_model():
    """Its last layer asks for scratch."""
    model = Model()
    graph = model.main
    skip = dense(graph, vector_input(graph, 4), 1024)
    narrow = dense(graph, dense(graph, dense(graph, skip, 1024), 1024), 4)
    graph.output(svdf(graph, join(graph, skip, narrow), 8))
    return model.to_bytes()


def test_reruns_go_in_a_plan_file_and_not_in_a_tflite_model():
    source = write("model.tflite", skip_model())
    options, output = ["--recompute", "--capacity", 10000], "out" + source.suffix
    assert source.suffix in refusal("plan", source, *options, "-o", output)
    assert not Path(output).exists()
    snugfit("plan", source, *options, "-o", "plan.json", "-o", "arena.h")
    ops = [step["op"] for step in read_json("plan.json")["steps"]]
    assert len(ops) == len(set(ops)) + 1
    needed = macro("arena.h", "TENSOR_BYTES")
    assert f"need {needed:,} bytes" in snugfit("check", source, "plan.json").stdout


FUSED = MODULE.replace(
    "ENTRY",
    """both {
  p = f32[4,4] parameter(0)
  q = f32[4,256] parameter(1)
  d = f32[4,256] dot(p, q), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  s = f32[4,4] negate(p)
  ROOT t = (f32[4,256], f32[4,4]) tuple(d, s)
}
ENTRY""",
).replace(
    "skip = f32[4,256] dot(x, up), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
    """pair = (f32[4,256], f32[4,4]) fusion(x, up), kind=kOutput, calls=both
  first = f32[4,256] get-tuple-element(pair), index=0
  skip = f32[4,256] bitcast(first)""",
)
SHORTHAND = FUSED.replace("  first = f32[4,256] get-tuple-element(pair), index=0\n", "").replace(
    "bitcast(first)", "bitcast(%pair#0)"
)


@pytest.mark.parametrize(
    "text",
    [MODULE, MODULE.replace("ROOT y", "y"), MODULE.replace("skip", "up.rerun1"), FUSED, SHORTHAND],
    ids=["plain", "no root", "cloned before", "fused", "shorthand"],
)
def test_a_written_module_has_a_clone_for_each_rerun(text):
    source, fit = write("model.hlo", text), ["--keep-order", "--capacity", 10000]
    snugfit("plan", source, *fit, expect=NO)
    snugfit("plan", source, *fit, "--recompute", "-o", "out.hlo")
    snugfit("plan", "out.hlo", *fit)
    written = Path("out.hlo").read_text()
    assert written.count("ROOT y") == 1
    assert written.count("dot(") == text.count("dot(") + 1


INNER = "dot(x, up), lhs_contracting_dims={1}, rhs_contracting_dims={0}"


@pytest.mark.parametrize(
    "text",
    [MODULE.replace(INNER, f"bitcast(f32[4,256] {INNER})"), FUSED.replace("calls=", "to_apply=")],
    ids=["inline", "no calls"],
)
def test_a_rerun_of_what_has_no_name_is_refused(text):
    options = ["--recompute", "--capacity", 10000, "-o", "out.hlo"]
    assert "has no name" in refusal("plan", write("model.hlo", text), *options)
    assert not Path("out.hlo").exists()


DONATING = """HloModule step, input_output_alias={ {}: (0, {}) }
ENTRY main {
  w = f32[16] parameter(0)
  early = f32[64,16] broadcast(w), dimensions={1}
  first = f32[] custom-call(early)
  wide = f32[1024] broadcast(first), dimensions={}
  second = f32[] custom-call(wide)
  g = f32[16] custom-call(early, second)
  ROOT next = f32[16] subtract(w, g)
}
"""


def test_a_reader_of_a_donated_parameter_runs_again():
    source = write("step.hlo", DONATING)
    snugfit("plan", source, "--recompute", "--capacity", 5000, "-o", "plan.json")
    assert [step["op"] for step in read_json("plan.json")["steps"]].count(1) == 2
    snugfit("check", source, "plan.json")


def test_it_does_not_run_again_after_the_update():
    text = DONATING.replace(
        "  wide =",
        "  ROOT next = f32[16] custom-call(w, first), "
        "output_to_operand_aliasing={ {}: (0, {}) }\n  wide =",
    )
    text = text.replace("broadcast(first), dimensions={}", "custom-call(next)")
    source = write("step.hlo", text.replace("  ROOT next = f32[16] subtract(w, g)\n", ""))
    complaint = snugfit("plan", source, "--recompute", "--capacity", 5000, expect=NO).stderr
    assert "no plan was found" in complaint


@pytest.mark.parametrize("seed", [0, 11, 16])
def test_if_another_order_is_enough_the_runtime_needs_what_was_said(seed):
    """At no effort, it is the search for reruns that finds these networks' better order."""
    model = random_network(seed).to_bytes()
    command = ["plan", write("model.tflite", model), "--effort=0", "-o", "arena.h"]
    command += ["--kernels=reference", "--overwrite-inputs"]
    snugfit(*command)
    capacity = macro("arena.h", "TENSOR_BYTES") - 1
    snugfit(*command, "--recompute", "--capacity", capacity, "-o", "planned.tflite")
    after = micro.run(Path("planned.tflite").read_bytes())
    assert after.outputs == micro.run(model).outputs
    assert after.head == macro("arena.h", "TENSOR_BYTES") <= capacity
