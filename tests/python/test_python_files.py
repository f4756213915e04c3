"""A plan depends on no file that can change, and loses none that it came from."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import snugfit

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL, LARGE = 1000, 5_000_000  # Elements. A large file is mapped.


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(path, fill, count, **settings):
    """Writes in place, as exporters do."""
    ends = ([helper.make_tensor_value_info(name, 1, [count])] for name in "xy")
    weights = [numpy_helper.from_array(np.full(count, fill, np.float32), "w")]
    graph = helper.make_graph([helper.make_node("Add", ["x", "w"], ["y"])], "g", *ends, weights)
    onnx.save(helper.make_model(graph), path, **settings)


def weights_of(path):
    return set(np.unique(numpy_helper.to_array(onnx.load(path).graph.initializer[0])))


CHANGES = {
    "rewritten": lambda count: export("m.onnx", 2, count),
    "smaller": lambda count: export("m.onnx", 2, 10),
    "emptied": lambda count: os.truncate("m.onnx", 0),
    "removed": lambda count: os.remove("m.onnx"),
}


@pytest.mark.parametrize("count", [SMALL, LARGE])
@pytest.mark.parametrize("change", CHANGES)
def test_a_plan_keeps_the_weights_that_it_was_made_with(change, count):
    export("m.onnx", 1, count)
    original, plan = Path("m.onnx").read_bytes(), snugfit.plan("m.onnx")
    CHANGES[change](count)
    plan.save("first.onnx")
    assert Path("first.onnx").read_bytes() == original
    assert plan.to_bytes() == original


@pytest.mark.parametrize("count", [SMALL, LARGE])
def test_a_model_without_its_weights_gives_all_but_itself(count):
    export("m.onnx", 1, count)
    plan = snugfit.plan("m.onnx", skip_weights=True)
    os.truncate("m.onnx", 0)
    plan.save("plan.json", "plan.csv", "plan.h", "plan.html")
    assert "Tensors need" in plan.summary
    with pytest.raises(snugfit.InputError, match="skip_weights"):
        plan.save("first.onnx")


@pytest.mark.parametrize(
    ("source", "options"),
    [("graph.json", {}), ("buffers.csv", {}), ("tiny_cnn.tflite", {"tile": True, "effort": 0})],
)
def test_a_plan_knows_its_source_in_another_folder(source, options):
    shutil.copy(EXAMPLES / source, source)
    plan = snugfit.plan(source, **options)
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    plan.save(source)
    plan.save(source)
    with pytest.raises(snugfit.InputError, match="would replace the input"):
        plan.save(f"../{source}")
    assert Path("..", source).read_bytes() == (EXAMPLES / source).read_bytes()


def test_a_planned_model_may_replace_its_source():
    shutil.copy(EXAMPLES / "tiny_cnn.tflite", "m.tflite")
    plan = snugfit.plan("m.tflite")
    plan.save("m.tflite")
    assert Path("m.tflite").read_bytes() == plan.to_bytes()


def test_nothing_else_replaces_what_it_was_read_from():
    originals = {
        "chip.json": EXAMPLES.parent / "targets/ethos-u55.json",
        "instance.json": EXAMPLES / "instance.json",
        "graph.json": EXAMPLES.parent / "tests/e2e/stored/axes-graph-1.json",
    }
    for name, original in originals.items():
        shutil.copy(original, name)
    timed = snugfit.plan(EXAMPLES / "tiny_cnn.tflite", target="chip.json", effort=0)
    split = snugfit.shard("graph.json", devices=2, effort=0)
    for attempt in (
        lambda: timed.save("chip.json"),
        lambda: snugfit.shard("instance.json").save("instance.json"),
        lambda: snugfit.convert("graph.json", "graph.json"),
        lambda: split.save("graph.json"),
        lambda: split.save(device_graph="graph.json"),
        lambda: split.plan.save("graph.json"),
    ):
        with pytest.raises(snugfit.InputError, match="would replace the"):
            attempt()
    assert all(Path(name).read_bytes() == path.read_bytes() for name, path in originals.items())


@pytest.mark.parametrize(
    ("make", "check", "source"),
    [
        (snugfit.plan, snugfit.check, "graph.json"),
        (snugfit.shard, snugfit.check_answer, "instance.json"),
    ],
)
def test_what_was_checked_is_not_replaced(make, check, source):
    make(EXAMPLES / source).save("theirs.json")
    checked = check(EXAMPLES / source, "theirs.json")
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    checked.save("theirs.json")
    with pytest.raises(snugfit.InputError, match="would replace the"):
        checked.save("../theirs.json")
