"""A model that is compiled for a target gives its results with any lawful copy engine."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import layers
from command import EXAMPLE_MODEL, NO, ROOT, macro, refusal, snugfit, write
from compiled import RUNS, SANITIZED, STRICT, agrees, compile_model, expected_of, run_on_host
from compiled_onnx import compile_onnx, session_of
from learner import Learner
from onnx_layers import classifier
from random_cnns import inverted_residuals, random_cnn

ENGINE = Path(__file__).resolve().with_name("copy_engine.c")
MOST_COPIES = 2


def target(fast, *, flash=True, name="tcm"):
    memories = [
        {"name": "sdram", "bytes_per_second": 1e6, "align": 32},
        {"name": name, "bytes_per_second": 1e8, "capacity": fast},
        *[{"name": "flash", "bytes_per_second": 2e5, "constants": True}] * flash,
    ]
    rates = {
        "flops_per_second": 1e9,
        "transcendentals_per_second": 1e9,
        "copy_bytes_per_second": 1e7,
    }
    chip = {"format": 1, **rates, "max_copies": MOST_COPIES, "memories": memories}
    return f"--target={write('target.json', chip)}"


def run_with_engine(*manner, runs=RUNS):
    """The outputs, and the number of copies."""
    sizes = ",".join(re.findall(r"#define (NET_BANK_\d+_BYTES)", Path("net.h").read_text()))
    defines = [f"RUNS={runs}", f"MOST_COPIES={MOST_COPIES}", f"BANK_SIZES={sizes}", *manner]
    flags = [*STRICT, *SANITIZED, *(f"-D{define}" for define in defines), "-I."]
    subprocess.run(["cc", *flags, ENGINE, "net.o", "-lm", "-o", "banks"], check=True)
    copies = int(subprocess.run(["./banks"], capture_output=True, check=True).stdout)
    return Path("out.bin").read_bytes(), copies


def build():
    subprocess.run(["cc", *STRICT, *SANITIZED, "-c", "net.c"], check=True)


def prove_engines(expected, runs=RUNS):
    build()
    for manner in ([], ["POISONS"], ["POISONS", "EARLY"]):
        got, copies = run_with_engine(*manner, runs=runs)
        assert agrees(got, expected), manner
    return copies


def test_weights_are_fetched_and_activations_spill():
    model = EXAMPLE_MODEL.read_bytes()
    expected = expected_of(model)
    assert "simulated" in compile_model(model, target(24000))
    source = Path("net.c").read_text()
    assert "fetched.filter.blocks = (const void *)(bank1" in source
    assert re.search(r"start\(copier->context, (arena \+ \d+, bank1|bank1 \+ \d+, arena)", source)
    assert macro("net.h", "BANK_1_BYTES") <= 24000
    assert prove_engines(expected) > RUNS
    assert agrees(run_on_host(), expected)

    write("net.c", source.replace("copier->wait(", "if (0) copier->wait(", 1))
    build()
    with pytest.raises(subprocess.CalledProcessError):
        run_with_engine("POISONS")


@pytest.mark.parametrize("seed", range(8))
def test_random_models_with_a_third_of_their_bytes_fast(seed):
    model = (random_cnn, inverted_residuals)[seed % 2](seed)
    expected = expected_of(model)
    compile_model(model, "--whole-tensors")
    compile_model(model, target(macro("net.h", "ARENA_BYTES") // 3 + 64, flash=seed % 4 < 3))
    prove_engines(expected)


def test_regions_and_state():
    def body(graph, x):
        parts = layers.loop_parts(graph.model, 24, 3, lambda g, y: layers.dense(g, y, 24))
        return layers.svdf(graph, layers.loop(graph, layers.dense(graph, x, 24), parts), 24)

    model = layers.around(body).to_bytes()
    expected = expected_of(model)
    compile_model(model, target(4000))
    assert prove_engines(expected)


def test_an_onnx_model():
    model, feeds = classifier()
    compile_onnx(model, target(20000))
    write("in.bin", b"".join(given.tobytes() for given in feeds.values()))
    assert prove_engines(session_of(model).run(None, feeds), runs=1)


def test_a_training_step_in_parts():
    model, feeds = classifier(side=8, batch=4)
    source, inputs = (
        write("model.onnx", model.SerializeToString()),
        [*feeds.values(), np.eye(4, 5, dtype=np.float32)],
    )
    learner = Learner(source, "--train", "--parts=2")
    expected = [learner.run(*inputs).reshape(1) for _ in range(RUNS)]
    snugfit("compile", source, "--train", "--parts=2", target(20000), "-o", "net.c")
    write("in.bin", b"".join(given.tobytes() for given in inputs) * RUNS)
    assert prove_engines(expected)


def test_the_header_puts_each_bank_in_its_section_whatever_its_name():
    snugfit("compile", EXAMPLE_MODEL, target(9000, name='fast "*/ ram'), "-o", "net.c")
    text = '#define NET_BANK_0_SECTION ".outer"\n#include "net.h"\n'
    write(
        "banks.c",
        text + "NET_DEFINE_BANK(0, a);\nNET_DEFINE_BANK(1, b);\nconst char *c = NET_BANK_1_NAME;\n",
    )
    subprocess.run(["cc", *STRICT, "-S", "banks.c"], check=True)
    assert re.search(
        r"section\s+\.outer.*section\s+\.fast_____ram", Path("banks.s").read_text(), re.DOTALL
    )


def test_a_capacity_is_homes_and_rows_are_refused():
    chip = ROOT / "targets" / "stm32h743.json"
    snugfit("compile", EXAMPLE_MODEL, "--target", chip, "--capacity=100", "-o", "net.c", expect=NO)
    assert "fed by rows" in refusal("compile", EXAMPLE_MODEL, "--target", chip, "--feed-rows")
    assert not Path("net.c").exists()
