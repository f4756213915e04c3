"""Plans on TFLite Micro: the example, plans that a model already has, and wrong ones."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import layers
import micro
from command import EXAMPLE_MODEL, ROOT, fault, snugfit, write
from offline_plan import (
    HEADER_WORDS,
    NAME,
    OPERATORS_FIELD,
    offsets_in,
    plain,
    unpack,
    with_offsets,
)
from proof import SHARING, planned, prove, prove_generated
from random_models import random_model
from tflite_builder import pack, schema

EXAMPLE = EXAMPLE_MODEL.read_bytes()
LARGEST_CORPUS_MODEL = 2 << 20


def test_the_example_needs_visibly_less_once_planned():
    before, after = prove(EXAMPLE)
    assert len(set(map(tuple, before.outputs))) == micro.INVOCATIONS
    assert after.head < 0.8 * before.head


def test_the_script_makes_the_committed_example():
    subprocess.run([sys.executable, ROOT / "examples/make_model.py", "made.tflite"], check=True)
    assert plain(unpack(Path("made.tflite").read_bytes())) == plain(unpack(EXAMPLE))


def colliding_example():
    offsets = offsets_in(planned(EXAMPLE))
    victim = unpack(EXAMPLE).subgraphs[0].operators[2]
    offsets[victim.outputs[0]] = offsets[victim.inputs[0]]
    return with_offsets(EXAMPLE, offsets)


def test_a_colliding_plan_changes_the_output_and_fails_the_check():
    broken = colliding_example()
    assert micro.run(broken).outputs != micro.run(EXAMPLE).outputs
    message = fault(write("broken.tflite", broken))
    for part in ["broken.tflite", "step 2", "block1/depthwise", "block1/pointwise", "bytes ["]:
        assert part in message


def test_planning_mends_a_colliding_plan():
    all_at_zero = with_offsets(EXAMPLE, [min(offset, 0) for offset in offsets_in(planned(EXAMPLE))])
    result = snugfit("plan", write("broken.tflite", all_at_zero), "-o", "mended.tflite")
    assert "fails the check" in result.stdout
    assert micro.run(Path("mended.tflite").read_bytes()).outputs == micro.run(EXAMPLE).outputs


def test_a_plan_for_one_family_of_kernels_is_not_called_broken():
    trailing = planned(EXAMPLE, "--share=overlap", "--kernels=reference")
    summary = snugfit("plan", write("trailing.tflite", trailing)).stdout
    assert "made for the reference kernels" in " ".join(summary.split())


def test_a_colliding_plan_is_reported_even_if_it_is_no_smaller():
    assert "fails the check" in snugfit("plan", write("broken.tflite", colliding_example())).stdout


@pytest.mark.parametrize("seed", range(4))
def test_a_model_with_a_partial_plan(seed):
    model = random_model(seed, with_calls=True).to_bytes()
    loose = offsets_in(planned(model, "--algorithm=no-reuse"))
    prove(with_offsets(model, [offset if t % 3 else -1 for t, offset in enumerate(loose)]))


def test_of_several_plans_the_last_counts():
    loose = offsets_in(planned(EXAMPLE, "--algorithm=no-reuse"))
    before, _ = prove(with_offsets(planned(EXAMPLE), loose))
    assert before.head > max(loose)
    assert len(offsets_in(Path("planned.tflite").read_bytes())) == len(loose)


def test_a_plan_that_places_a_variable_stays():
    model = layers.around(lambda graph, x: layers.svdf(graph, x, 8))
    offsets = [4096 if tensor.isVariable else -1 for tensor in model.main.table.tensors]
    original = with_offsets(model.to_bytes(), offsets)
    assert planned(original) == original


@pytest.mark.parametrize(("edit", "cause"), [([-7], "negative"), ([], "not for the model")])
def test_a_malformed_plan_is_named(edit, cause):
    broken = with_offsets(EXAMPLE, edit + offsets_in(planned(EXAMPLE))[1:])
    assert cause in fault(write("broken.tflite", broken))
    assert cause in " ".join(snugfit("plan", "broken.tflite").stdout.split())


def showing_inputs(model: bytes) -> bytes:
    """The same offsets, with the inputs to be read back after a run."""
    root = unpack(model)
    root.subgraphs[0].outputs = root.subgraphs[0].inputs
    return pack(root)


def test_inputs_survive_a_run_only_with_keep_inputs():
    given = micro.run(showing_inputs(EXAMPLE)).outputs
    assert micro.run(showing_inputs(planned(EXAMPLE))).outputs != given
    assert "image" in fault("planned.tflite", "--keep-inputs")
    assert micro.run(showing_inputs(planned(EXAMPLE, "--keep-inputs"))).outputs == given
    snugfit("check", "planned.tflite", "--keep-inputs")


@pytest.mark.parametrize("seed", range(8))
def test_keep_inputs_on_a_random_model(seed):
    model = random_model(seed, with_calls=True)
    prove_generated(model, "--keep-inputs")
    kept = micro.run(showing_inputs(Path("planned.tflite").read_bytes()))
    assert kept.outputs == micro.run(showing_inputs(model.to_bytes())).outputs


def cut_short(model: bytes, count: int, with_plan: bool) -> bytes:
    """Ends after `count` operators and shows the last one's output. Nothing else moves."""
    edited = bytearray(model)
    root = schema.Model.GetRootAs(edited)
    main = root.Subgraphs(0)
    main.OutputsAsNumpy()[:] = main.Operators(count - 1).Outputs(0)
    dropped = map(main.Operators, range(count, main.OperatorsLength()))
    unused = [op.Outputs(i) for op in dropped for i in range(op.OutputsLength())]
    slots = main._tab.Vector(main._tab.Offset(OPERATORS_FIELD))
    edited[slots - 4 : slots] = count.to_bytes(4, "little")
    for entry in map(root.Metadata, range(root.MetadataLength())):
        if entry.Name() == NAME and not with_plan:
            offsets = root.Buffers(entry.Buffer()).DataAsNumpy().view("<i4")[HEADER_WORDS:]
            kept = offsets[unused]  # The runtime would give each of them room of its own.
            offsets[:] = -1
            offsets[unused] = kept
    return bytes(edited)


def compare_inner_tensors(model: bytes, most: int):
    """A saturated softmax would hide what went wrong before it."""
    main = unpack(model).subgraphs[0]
    shown = [
        count
        for count, op in enumerate(main.operators, 1)
        if op.outputs is not None
        and len(op.outputs)
        and main.tensors[op.outputs[0]].type != schema.TensorType.RESOURCE
    ]
    assert shown
    for count in shown[:: -(-len(shown) // most)]:
        unplanned = cut_short(model, count, with_plan=False)
        expected = micro.run(unplanned).outputs
        if micro.run(cut_short(model, count, with_plan=True)).outputs != expected:
            # SignalEnergy leaves a part of its output unwritten, so any layout changes that.
            assert micro.run(planned(unplanned, "--algorithm=no-reuse")).outputs != expected, count


@pytest.mark.parametrize("options", SHARING, ids=" ".join)
def test_every_inner_tensor_of_the_example(options):
    prove(EXAMPLE, *options)
    compare_inner_tensors(Path("planned.tflite").read_bytes(), most=100)


def test_cutting_short_shows_a_collision():
    with pytest.raises(AssertionError):
        compare_inner_tensors(colliding_example(), most=100)


if corpus := os.environ.get("SNUGFIT_CORPUS"):
    MODELS = sorted(Path(corpus).resolve().glob("tflite/*.tflite"))
    assert MODELS, f"SNUGFIT_CORPUS: {corpus} holds no tflite/*.tflite"

    @pytest.mark.parametrize("options", SHARING, ids=" ".join)
    @pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
    def test_a_corpus_model(path, options):
        if path.stat().st_size > LARGEST_CORPUS_MODEL:
            pytest.skip("too slow on the reference kernels")
        try:
            micro.run(path.read_bytes())
        except micro.CannotRun as trouble:
            pytest.skip(f"TFLite Micro cannot run the original: {trouble}")
        prove(path.read_bytes(), *options)
        compare_inner_tensors(Path("planned.tflite").read_bytes(), most=5)
