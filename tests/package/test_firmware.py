"""snugfit_plan in other projects' builds, and the example firmware on an emulated Cortex-M."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from tflite_micro.python.tflite_micro import runtime

from make_model import RELU6_SCALE, Network
from tflite_builder import options

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples" / "firmware"
MODEL = ROOT / "examples" / "tiny_cnn.tflite"
COMMAND = ROOT / "build" / "snugfit"
INCLUDE = f'include("{ROOT}/cmake/snugfit-plan.cmake")'
GENERATORS = ["Unix Makefiles", *(["Ninja"] if shutil.which("ninja") else [])]
PLANNING = "Planning the memory of"

on_arm = pytest.mark.skipif(
    not (shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm")),
    reason="needs gcc-arm-none-eabi and qemu-system-arm",
)


def run(*command, succeeds=True, **environment):
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return " ".join((done.stdout + done.stderr).split())


class Project:
    def __init__(self, folder, *lines):
        self.source, self.binary = folder / "my source", folder / "my build"
        self.source.mkdir()
        self.describe(*lines)

    def describe(self, *lines, languages="NONE"):
        start = ["cmake_minimum_required(VERSION 3.16)", f"project(p LANGUAGES {languages})"]
        (self.source / "CMakeLists.txt").write_text("\n".join([*start, *lines]))

    def configure(self, *arguments, **settings):
        settings.setdefault("PATH", f"{COMMAND.parent}:{os.environ['PATH']}")
        return run("cmake", "-S", self.source, "-B", self.binary, *arguments, **settings)

    def build(self, **settings):
        return run("cmake", "--build", self.binary, **settings)

    def give_graph(self, size):
        tensors = [{"name": "x", "bytes": size, "kind": "input"}]
        graph = {"format": 1, "tensors": tensors, "ops": []}
        (self.source / "my net.json").write_text(json.dumps(graph))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "the prefix"
    run("cmake", "--install", ROOT / "build", "--prefix", folder)
    return folder


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_build_plans_what_changed_and_fails_until_it_fits(tmp_path, generator):
    call = """snugfit_plan(net MODEL "my net.json" CAPACITY 1KiB RESERVE ${RESERVE}
        HEADER "some folder/net.h" OUTPUT plan.json OPTIONS ${OPTIONS})"""
    project = Project(tmp_path, INCLUDE, call)
    header = project.binary / "some folder" / "net.h"
    project.give_graph(1000)
    project.configure("-G", generator, "-DRESERVE=24")
    assert "Fits" in project.build()
    assert "ARENA_BYTES 1024u" in header.read_text()
    project.configure()
    assert PLANNING not in project.build()

    project.give_graph(1001)
    for _ in range(2):
        assert "Does not fit" in project.build(succeeds=False)
    project.configure("-DRESERVE=0", "-DOPTIONS=--align;8")
    project.build()
    assert "ARENA_ALIGNMENT 8u" in header.read_text()

    (project.binary / "plan.json").unlink()
    project.build()
    assert json.loads((project.binary / "plan.json").read_text())["buffers"][0]["size"] >= 1001
    project.configure("-DRESERVE=100")
    for _ in range(2):
        assert "Does not fit" in project.build(succeeds=False)


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_program_follows_its_models(tmp_path, generator):
    project = Project(tmp_path)
    project.describe(
        INCLUDE,
        "add_executable(program main.c)",
        'snugfit_plan(program MODEL "my net.json" HEADER a/net.h)',
        f'snugfit_plan(program MODEL "{MODEL}" HEADER b/cnn.h OPTIONS --effort 0)',
        languages="C",
    )
    (project.source / "main.c").write_text(
        '#include <stdio.h>\n#include "net.h"\n#include "cnn.h"\n'
        'int main(void) { printf("%u %d", MY_NET_TENSOR_BYTES, TINY_CNN_STEP_COUNT > 0); }'
    )
    project.configure("-G", generator)
    for size in (64, 128):
        project.give_graph(size)
        project.build()
        assert run(project.binary / "program") == f"{size} 1"


def test_a_changed_target_file_is_planned_again(tmp_path):
    call = 'snugfit_plan(net MODEL "my net.json" OPTIONS --target "my chip.json")'
    project = Project(tmp_path, INCLUDE, call)
    project.give_graph(64)
    chip = Path(shutil.copy(ROOT / "targets" / "stm32h743.json", project.source / "my chip.json"))
    project.configure()
    assert "simulated" in project.build()
    chip.write_text("{")
    assert "my chip.json" in project.build(succeeds=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("CAPACITY 1KiB", "MODEL needs a value"),
        ("MODEL m.json CAPACITY ${MISSPELT}", "CAPACITY needs a value"),
        ('MODEL m.json CAPACITY "${MISSPELT}"', "CAPACITY needs a value"),
        ("MODEL m.json CAPACTY 1KiB", "unknown arguments: CAPACTY"),
        ('MODEL m.json OUTPUT "${PROJECT_SOURCE_DIR}/m.json"', "would replace"),
    ],
)
def test_a_slip_in_the_call_is_refused(tmp_path, arguments, message):
    project = Project(tmp_path, INCLUDE, f"snugfit_plan(net {arguments})")
    assert message in project.configure(succeeds=False)


def test_a_command_that_does_not_run_is_refused(tmp_path):
    project = Project(tmp_path, INCLUDE, "snugfit_plan(net MODEL m.json)")
    message = project.configure(f"-DSNUGFIT_COMMAND={tmp_path}/absent", succeeds=False)
    assert "needs a snugfit command that runs" in message


def test_the_package_offers_another_system_the_function_and_no_library(tmp_path, prefix):
    found = "find_package(snugfit 0 REQUIRED ${PARTS})"
    project = Project(tmp_path, found, 'snugfit_plan(net MODEL "my net.json" CAPACITY 0)')
    project.give_graph(1)
    cross = ["-DCMAKE_SYSTEM_NAME=Generic", "-DCMAKE_SIZEOF_VOID_P=4"]
    project.configure(*cross, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert f"={prefix}/bin/snugfit\n" in (project.binary / "CMakeCache.txt").read_text()
    assert "Does not fit" in project.build(succeeds=False)
    assert "another system" in project.configure("-DPARTS=core", succeeds=False)


def configure_firmware(folder, prefix, *arguments):
    toolchain = f"-DCMAKE_TOOLCHAIN_FILE={EXAMPLE}/cortex-m4.cmake"
    packages = f"-DCMAKE_PREFIX_PATH={prefix}"
    run("cmake", "-S", EXAMPLE, "-B", folder, toolchain, packages, *arguments, CFLAGS="-Werror")


def run_firmware(folder):
    run("cmake", "--build", folder)
    printed = run(EXAMPLE / "run", folder / "firmware")
    arena, output = re.search(r"arena: (\d+) output:((?: -?\d+)+)", printed).groups()
    return int(arena), [int(level) for level in output.split()]


def run_on_tflite_micro(model):
    interpreter = runtime.Interpreter.from_bytes(model.read_bytes(), arena_size=1 << 20)
    shape = interpreter.get_input_details(0)["shape"]
    interpreter.set_input((np.arange(shape.prod()) ** 2 % 251).astype(np.int8).reshape(shape), 0)
    interpreter.invoke()
    return interpreter.get_output(0).ravel().tolist()


def two_branches():
    """As listed, both wide tensors are live at once, which takes over 9 KiB."""
    network = Network(seed=2)
    graph = network.graph
    image = graph.input(graph.tensor((1, 12, 12, 3), "int8", 1 / 128, name="image"))
    wide = [network.conv(image, 32, 3, 1, name) for name in ("a", "b")]
    narrow = [network.conv(x, 4, 1, 1, f"narrow{i}") for i, x in enumerate(wide)]
    total = graph.tensor((1, 12, 12, 4), "int8", RELU6_SCALE, -128, name="sum")
    graph.output(graph.apply("ADD", narrow, total, options("Add")))
    return network.model.to_bytes()


@on_arm
def test_the_example_gives_the_runtimes_results_and_its_self_test_can_fail(tmp_path, prefix):
    folder = tmp_path / "my build"
    configure_firmware(folder, prefix)
    arena, result = run_firmware(folder)
    assert arena < 49152
    assert result == run_on_tflite_micro(MODEL)

    source = folder / "net.c"
    source.write_text(
        source.read_text().replace("{ convolution_int8(&op0,", "{ if (0) convolution_int8(&op0,")
    )
    run("cmake", "--build", folder)
    assert "the self-test failed" in run(EXAMPLE / "run", folder / "firmware", succeeds=False)

    configure_firmware(folder, prefix, "-DRAM=16384")
    assert "over the capacity" in run("cmake", "--build", folder, succeeds=False)


@on_arm
def test_the_example_follows_a_new_order(tmp_path, prefix):
    model = tmp_path / "branches.tflite"
    model.write_bytes(two_branches())
    configure_firmware(tmp_path, prefix, f"-DMODEL={model}", "-DRAM=8192")
    assert run_firmware(tmp_path)[1] == run_on_tflite_micro(model)


@on_arm
def test_the_examples_of_onnx_banks_and_training_run(tmp_path, prefix):
    def numbers(name):
        printed = run(EXAMPLE / "run", tmp_path / name)
        return [int(word) for word in re.findall(r":((?: -?\d+)+)", printed)[-1].split()]

    configure_firmware(tmp_path, prefix)
    run("cmake", "--build", tmp_path, "--target", "more")
    session = onnxruntime.InferenceSession(ROOT / "examples" / "keywords.onnx")
    spectrum = (np.arange(490) % 7 / 7).astype(np.float32).reshape(1, 1, 49, 10)
    assert numbers("spot") == pytest.approx(
        1000 * session.run(None, {"spectrum": spectrum})[0][0], abs=1.01
    )
    assert numbers("banks") == run_on_tflite_micro(MODEL)
    assert "copied: 0" not in run(EXAMPLE / "run", tmp_path / "banks")
    losses = numbers("learn")
    assert losses[-1] < losses[0] / 2


def test_the_header_has_the_whole_arena_for_a_processor(tmp_path):
    call = f'snugfit_plan(net MODEL "{MODEL}" CPU cortex-m4 HEADER arena.h)'
    project = Project(tmp_path, INCLUDE, call)
    project.configure()
    project.build()
    total = json.loads(run(COMMAND, "plan", MODEL, "--cpu=cortex-m4", "--json"))["total"]
    assert f"_ARENA_BYTES {total}u" in (project.binary / "arena.h").read_text()
