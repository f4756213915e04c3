"""plan, check and shard, against the command."""

import copy
import gc
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import snugfit
from snugfit import _values

ROOT = Path(__file__).parents[2]
CNN, ONNX, HLO, INI, GRAPH, RERUN, CSV, INSTANCE = (
    ROOT / "examples" / name
    for name in (
        *("tiny_cnn.tflite", "attention.onnx", "step.hlo", "digits.ini", "graph.json"),
        *("recompute.json", "buffers.csv", "instance.json"),
    )
)
CHIP = ROOT / "targets/ethos-u55.json"
TIGHT_CHIP = json.loads(CHIP.read_text()) | {
    "memories": [
        {"name": "slow", "bytes_per_second": 1e6, "capacity": 2400},
        {"name": "fast", "bytes_per_second": 1e7, "capacity": 128},
    ],
    "copies": [],
    "ops": [],
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments):
    program = ROOT / "build/snugfit"
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("model", "options", "flags"),
    [
        (CNN, {}, ""),
        (CNN, {"capacity": "1MiB", "reserve": "1.5k"}, "--capacity 1MiB --reserve 1.5k"),
        (CNN, {"share": "overlap", "kernels": "cmsis-nn"}, "--share overlap --kernels cmsis-nn"),
        (CNN, {"keep_inputs": True, "keep_order": True}, "--keep-inputs --keep-order"),
        (CNN, {"algorithm": "tflm", "alignment": 256}, "--algorithm tflm --align 256"),
        (CNN, {"tile": True, "effort": 1}, "--tile --effort 1"),
        (CNN, {"tile": True, "extra_work": 0, "effort": 1}, "--tile --extra-work 0 --effort 1"),
        (CNN, {"target": CHIP, "effort": 1}, f"--target {CHIP} --effort 1"),
        (
            CNN,
            {"target": json.loads(CHIP.read_text()), "algorithm": "xla", "picker": ("count", 1, 3)},
            f"--target {CHIP} --algorithm xla --picker count:1:3",
        ),
        (ONNX, {"dims": {"batch": 3}, "share": "none"}, "--dim batch=3 --share none"),
        (HLO, {"allocate_constants": True}, "--alloc-constants"),
        (HLO, {"separate_outputs": True}, "--separate-outputs"),
        (
            INI,
            {"train": True, "batch": 4, "optimizer": "momentum", "freeze": "st*", "effort": 1},
            "--train --batch 4 --optimizer momentum --freeze st* --effort 1",
        ),
        (RERUN, {"recompute": True, "capacity": 2400}, "--recompute --capacity 2400"),
        (
            RERUN,
            {"recompute": True, "target": TIGHT_CHIP},
            "--recompute --target tight.json",
        ),
        (CSV, {"kind": "csv", "without": ["windows"]}, "--from csv --without windows"),
    ],
)
def test_a_plan_is_the_commands(model, options, flags):
    Path("tight.json").write_text(json.dumps(TIGHT_CHIP))
    done = command("plan", model, *flags.split(), "-o", "theirs.json")
    assert done.returncode == 0, done.stderr
    plan = snugfit.plan(model, **options)
    plan.save("ours.json")
    assert Path("ours.json").read_bytes() == Path("theirs.json").read_bytes()
    assert plan.to_bytes("plan") == Path("ours.json").read_bytes()
    assert f"{plan.size:,}" in plan.summary
    assert command("plan", model, *flags.split()).stdout.startswith(plan.summary)
    assert plan._repr_html_().startswith("<img")
    assert (plan.timing is not None, plan.tiling is not None, plan.rerun_count > 0) == tuple(
        name in options for name in ("target", "tile", "recompute")
    )
    assert sum(step.is_rerun for step in plan.steps) == plan.rerun_count
    copies = sum(step.kind == "copy" and step.op is None for step in plan.steps)
    assert copies == (plan.timing.copy_count if plan.timing else 0)


@pytest.mark.parametrize("text", ["77", "0x40", "3 b", "2k", "2KB", "1.5MiB", "0.3 Gi", "1.001tb"])
def test_sizes_in_words_are_the_commands(text):
    done = command("plan", CSV, "--capacity", text)
    count = _values.byte_count(text, "capacity")
    assert f" {count:,}" in done.stdout or f" {count} " in done.stderr


def test_the_parts_of_a_plan_describe_the_graph():
    plan = snugfit.plan(json.loads(GRAPH.read_text()))

    def names(operands):
        return [None if i is None else plan.buffers[i].name for i in operands]

    assert (plan.size, plan.peak, plan.is_optimal) == (6144, 6144, True)
    assert plan.memories == (snugfit.Memory("arena", 6144, 6144),)
    assert max(buffer.offset + buffer.size for buffer in plan.buffers) == 6144
    assert [step.op for step in plan.steps] == [0, 1, 2, 3]
    assert (names(plan.steps[0].reads), names(plan.steps[0].writes)) == (["x", None], ["hidden"])
    assert names(plan.blocks[0].outputs) == ["y"]


@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview])
def test_bytes_in_give_a_planned_model_out(wrap):
    plan = snugfit.plan(wrap(CNN.read_bytes()))
    assert command("plan", CNN, "-o", "planned.tflite").returncode == 0
    assert plan.to_bytes() == Path("planned.tflite").read_bytes()
    assert snugfit.check(plan.to_bytes()).size == plan.size


def test_a_check_takes_a_plan_in_any_form_and_finds_faults():
    plan = snugfit.plan(GRAPH)
    plan.save("plan.json")
    for form in (plan, "plan.json", plan.to_bytes("plan"), json.loads(plan.to_bytes("plan"))):
        assert snugfit.check(GRAPH, form).size == plan.size
    with pytest.raises(snugfit.FaultError, match="'x'"):
        snugfit.check(GRAPH, plan, keep_inputs=True)
    buffers = snugfit.plan(CSV)
    assert snugfit.check(CSV, buffers).size == buffers.size


def test_a_missed_capacity_has_the_commands_message_and_the_best_plan():
    with pytest.raises(snugfit.NoFitError) as caught:
        snugfit.plan(GRAPH, capacity="5KiB")
    assert command("plan", GRAPH, "--capacity", "5KiB").stderr == f"snugfit: {caught.value}\n"
    assert (caught.value.proved, caught.value.best.size) == (True, 6144)


def test_bad_input_names_its_place():
    with pytest.raises(snugfit.InputError) as caught:
        snugfit.plan(b"id,lower,upper,size\na,0,1,many\n")
    assert (caught.value.line, caught.value.excerpt) == (2, "a,0,1,many")
    with pytest.raises(OSError, match=r"absent\.tflite"):
        snugfit.plan("absent.tflite")
    with pytest.raises(TypeError, match="a path, bytes or a dict, not int"):
        snugfit.plan(7)
    with pytest.raises(TypeError, match="did you mean 'seconds'"):
        snugfit.plan(CNN, time=1)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (CNN, {"batch": 4}, "batch goes with train=True"),
        (CNN, {"extra_work": 5}, "extra_work goes with tile=True"),
        (CNN, {"tile": True, "extra_size": -1}, "extra_size must be a finite number"),
        (CNN, {"share": "all"}, "share must be one of none, inplace, overlap"),
        (CNN, {"kernels": "mine"}, "mine"),
        (CNN, {"picker": ("cost", 2, 1)}, "least overlap"),
        (CNN, {"picker": "count"}, "picker goes with a target"),
        (INI, {"train": True, "batch": 2**64 + 1}, "batch must be at most"),
        (ONNX, {"dims": {"batch": 1.5}}, "must be an integer"),
        (ONNX, {"shapes": {"x": [-1]}}, "must be at least 0"),
        (ONNX, {"dims": {"batch": 1}, "shapes": {"absent": np.array([1, 2])}}, "absent"),
        (HLO, {"computation": "absent"}, "absent"),
        (HLO, {"only": ["absent"]}, "absent"),
        (f"{CNN}\0.txt", {}, "NUL"),
    ],
)
def test_bad_options_are_refused(model, options, message):
    with pytest.raises(snugfit.InputError, match=message):
        snugfit.plan(model, **options)


def test_one_bad_path_saves_nothing():
    with pytest.raises(snugfit.FileError, match="absent"):
        snugfit.plan(GRAPH).save("plan.json", "absent/plan.h")
    assert list(Path().iterdir()) == []


def test_convert_writes_the_commands_graph():
    snugfit.convert(ONNX, "ours.json", dims={"batch": 2})
    command("convert", ONNX, "--dim", "batch=2", "-o", "theirs.json")
    assert Path("ours.json").read_bytes() == Path("theirs.json").read_bytes()


def test_an_instance_is_solved_and_checked():
    answer = snugfit.shard(INSTANCE)
    command("shard", INSTANCE, "-o", "answer.json")
    assert answer.to_bytes() == Path("answer.json").read_bytes()
    assert snugfit.check_answer(INSTANCE, "answer.json").strategies == answer.strategies
    with pytest.raises(snugfit.FaultError):
        snugfit.check_answer(INSTANCE, answer, capacity=answer.peak - 1)
    with pytest.raises(snugfit.NoFitError):
        snugfit.shard(INSTANCE, capacity=1)
    with pytest.raises(snugfit.InputError, match="devices=8"):
        snugfit.shard(GRAPH)


def test_costs_add_up_past_64_bits():
    nodes = {"intervals": [[0, 1]] * 5, "costs": np.full((5, 1), 2**62), "usages": [[1]] * 5}
    answer = snugfit.shard({"problem": {"nodes": nodes, "edges": {"nodes": [], "costs": []}}})
    assert (answer.cost, answer.peak, answer.strategies) == (5 * 2**62, 5, [0] * 5)


def test_a_training_step_is_split_with_reruns_as_by_the_command():
    options = {"devices": 2, "train": True, "batch": 64, "optimizer": "adam", "effort": 1}
    capacity = snugfit.shard(CNN, **options).plan.size * 9 // 10
    split = snugfit.shard(CNN, **options, recompute=True, capacity=capacity)
    assert split.plan.size <= capacity
    assert 0 < split.rerun_seconds < split.seconds
    words = "--devices=2 --train --batch=64 --optimizer=adam --effort=1 --recompute -o theirs.json"
    command("shard", CNN, *words.split(), f"--capacity={capacity}")
    assert split.to_bytes() == Path("theirs.json").read_bytes()


def test_a_model_is_split_as_by_the_command():
    options = {"devices": (2, 2), "dims": {"batch": 4}, "effort": 0}
    whole = snugfit.shard(ONNX, **options)
    with pytest.raises(snugfit.NoFitError) as caught:
        snugfit.shard(ONNX, **options, capacity=1)
    split = caught.value.best
    assert split.plan.size < whole.plan.size
    assert {len(layout) for layout in split.layouts} == {2}
    assert {0, "broadcast"} <= {entry for layout in split.layouts for entry in layout}
    assert sum(c.seconds * c.runs for c in split.conversions) == pytest.approx(
        split.conversion_seconds
    )
    command("shard", ONNX, "--devices=2x2", "--dim=batch=4", "--effort=0", "-o", "theirs.json")
    assert whole.to_bytes() == Path("theirs.json").read_bytes()
    with pytest.raises(snugfit.FileError):
        split.save("split.json", device_plan="absent/plan.json")
    assert not Path("split.json").exists()
    split.save(device_graph="device.json", device_plan="plan.json")
    assert snugfit.check("device.json", "plan.json").size == split.plan.size
    assert snugfit.check("device.json", split.plan).size == split.plan.size


def test_a_part_keeps_its_owner_alive_and_each_handle_is_freed_once(monkeypatch):
    freed = []
    for kind in ("model", "sharded", "plan"):
        destroy = getattr(snugfit._lib, f"snug_{kind}_destroy")
        monkeypatch.setattr(
            snugfit._lib,
            f"snug_{kind}_destroy",
            lambda pointer, kind=kind, destroy=destroy: (freed.append(kind), destroy(pointer)),
        )
    plan = copy.copy(snugfit.shard(ONNX, devices=2, dims={"batch": 2}, effort=0).plan)
    gc.collect()
    assert freed == []
    buffers = plan.buffers
    with pytest.raises(TypeError, match="cannot be pickled"):
        copy.deepcopy(plan)
    del plan
    gc.collect()
    assert freed == ["model", "sharded", "model"]
    assert all(buffer.name for buffer in buffers)
