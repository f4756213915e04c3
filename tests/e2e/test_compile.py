"""`snugfit compile` as its user meets it, and whole networks against TFLite Micro."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import layers
import snugfit as package
from command import EXAMPLE_GRAPH, EXAMPLE_MODEL, NO, ROOT, attempt, macro, refusal, snugfit, write
from compiled import (
    STRICT,
    agrees,
    compile_model,
    expected_of,
    prove_compiled,
    run_on_board,
    run_on_host,
)
from every_operator import CASES, model_of
from random_cnns import random_cnn
from tflite_builder import Model

KERNELS = sorted((ROOT / "src/codegen/kernels").glob("*.h"))
EXAMPLE = EXAMPLE_MODEL.read_bytes()
LEFT_OUT = re.compile("Signal|TFL|CIRCULAR|BROADCAST_ARGS")
COMPILED = [case for case in CASES if not LEFT_OUT.match(case[0])]
BATCHES = 12

on_arm = pytest.mark.skipif(
    not (shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm")),
    reason="needs gcc-arm-none-eabi and qemu-system-arm",
)


def summary_of(*arguments):
    return json.loads(attempt(*arguments, "--json").stdout)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_every_builtin_operator_gives_the_runtimes_results(batch):
    prove_compiled(model_of(COMPILED[batch::BATCHES], batch), "--effort=1")


@on_arm
@pytest.mark.parametrize("batch", range(BATCHES))
def test_every_builtin_operator_gives_them_on_a_board_within_the_stated_stack(batch):
    model = model_of(COMPILED[batch::BATCHES], batch + BATCHES)
    expected = expected_of(model)
    stated = json.loads(compile_model(model, "--effort=1", "--json"))["compiled"]
    results, measured = run_on_board(["cortex-m4", "cortex-m55"][batch % 2])
    assert agrees(results, expected)
    assert 0 < measured.stack <= stated["stack_bytes"]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_network_gives_the_runtimes_results(seed):
    prove_compiled(random_cnn(seed))


@pytest.mark.parametrize("option", ["--share=none", "--keep-inputs", "--keep-order"])
def test_an_option_changes_no_result(option):
    prove_compiled(random_cnn(20), option)


def test_loops_and_branches_nest():
    model = Model()

    def branching(graph, x):
        arms = (layers.function(model, 12, body) for body in (layers.widen, layers.tanh))
        return layers.branch(graph, x, *arms)

    x = layers.vector_input(model.main, 12)
    parts = layers.loop_parts(model, 12, 3, branching)
    model.main.output(layers.loop(model.main, layers.loop(model.main, x, parts), parts))
    prove_compiled(model.to_bytes())


@pytest.mark.parametrize("compiler", ["cc", "clang-14"])
def test_the_kernels_compile_alone_and_all_together(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    sources = [write(f"{path.stem}.c", f'#include "{path}"\n') for path in KERNELS]
    sources.append(write("all.c", "".join(source.read_text() for source in sources)))
    subprocess.run([compiler, *STRICT, "-fsyntax-only", *sources], check=True)


def test_the_file_has_no_variables_and_only_the_kernels_that_it_calls():
    compile_model(EXAMPLE)
    subprocess.run(["cc", *STRICT, "-O2", "-fno-pic", "-c", "net.c"], check=True)
    symbols = subprocess.run(["nm", "net.o"], capture_output=True, text=True).stdout
    assert not re.search(r" [bBdDC] |malloc", symbols)
    source = Path("net.c").read_text()
    defined = set(re.findall(r"^KERNEL void (\w+)", source, re.MULTILINE))
    assert defined == set(re.findall(r"\{ (\w+)\(&op", source, re.MULTILINE))


def test_the_summary_the_header_and_python_agree():
    summary = summary_of("compile", EXAMPLE_MODEL, "-o", "net.c")
    ours, theirs = summary["compiled"], summary["interpreted"]
    assert ours["arena_bytes"] == macro("net.h", "ARENA_BYTES") == summary["total"]
    assert theirs["arena_bytes"] == summary_of("check", EXAMPLE_MODEL, "--cpu=cortex-m4")["total"]
    assert re.search(f"compiled +{summary['total']:,}", snugfit("plan", EXAMPLE_MODEL).stdout)
    Path("python").mkdir()
    plan = package.compile(EXAMPLE_MODEL, "python/net.c", self_test=True)
    assert plan.size == summary["needed"] == ours["arena_bytes"]
    assert Path("python/net.c").read_text() == Path("net.c").read_text()
    assert Path("python/net_test.c").exists()


def test_the_capacity_is_for_the_arena_and_the_state_and_a_miss_writes_nothing():
    model = write("model.tflite", model_of([("READ_VARIABLE", "int8")], 0))
    summary = summary_of("compile", model)
    total = summary["compiled"]["arena_bytes"] + summary["compiled"]["state_bytes"]
    assert summary["total"] == total > summary["needed"]
    snugfit("compile", model, "--capacity", total - 1, "-o", "net.c", expect=NO)
    assert not list(Path().glob("net*"))
    assert snugfit("compile", model, "--capacity", total, "-o", "net.c").stdout.startswith("Fits")


SELF_TEST = """#include "net.h"
#include <stdlib.h>
int main(void) { return net_self_test(malloc(NET_ARENA_BYTES), malloc(NET_STATE_BYTES)); }
"""


def self_test():
    sources = [write("main.c", SELF_TEST), "net.c", "net_test.c"]
    subprocess.run(["cc", *STRICT, "-O1", *sources, "-lm", "-o", "test"], check=True)
    return subprocess.run(["./test"]).returncode


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_the_self_test_passes_until_the_model_is_damaged(dtype):
    cases = [("CONV_2D", dtype), ("READ_VARIABLE", dtype), ("WHILE", "float32"), ("IF", "float32")]
    compile_model(model_of(cases, 0), "--self-test")
    assert self_test() == 0
    source = Path("net.c")
    source.write_text(re.sub(r"(\(&op0, .*, 0, )\d+", r"\g<1>0", source.read_text()))
    assert self_test() == 1


def with_one_operator(kind, name="x"):
    model = Model()
    x = model.main.input(model.main.tensor((1, 8), name=name))
    y = model.main.apply("NEG", [x], model.main.like(x))
    model.main.output(model.main.apply(kind, [y], model.main.like(x)))
    return model.to_bytes()


DOUBLE = """#include "net.h"
int net_custom_My_x20Op(int op, const void *const *inputs, void *const *outputs,
                        const void *options, size_t option_bytes)
{
    for (int i = 0; i < 8; i++)
        ((float *)outputs[0])[i] = 2 * ((const float *)inputs[0])[i];
    return op != 1 || option_bytes != 0 || !options;
}
"""


def test_a_custom_operator_is_the_users_function():
    assert "You supply 1 custom operator" in compile_model(with_one_operator("My Op"))
    given = np.arange(24, dtype=np.float32)
    write("in.bin", given.tobytes())
    assert agrees(run_on_host(write("mine.c", DOUBLE)), [-2 * given])
    assert "no self-test" in refusal("compile", "model.tflite", "-o", "other.c", "--self-test")
    assert not list(Path().glob("other*"))


def test_an_operator_that_is_lacking_is_named_and_nothing_is_written():
    model = write("model.tflite", with_one_operator("UNIQUE"))
    assert "operator 1, UNIQUE: there is no kernel" in refusal("compile", model, "-o", "net.c")
    assert not list(Path().glob("net*"))


@pytest.mark.parametrize("name", ["*/ #error /*", "a\\", "??/", "line\n#error", "größe"])
def test_a_users_name_stays_text(name):
    prove_compiled(with_one_operator("ABS", name))


def test_two_models_link_together_under_their_files_names():
    for name in ("1st model", "wake-word"):
        snugfit("compile", EXAMPLE_MODEL, "-o", f"{name}.c")
    main = '#include "1st model.h"\n#include "wake-word.h"\n'
    main += (
        "int main(void) { return model_1st_model_input_bytes(0) != wake_word_input_bytes(0); }\n"
    )
    sources = [write("main.c", main), "1st model.c", "wake-word.c"]
    subprocess.run(["cc", *STRICT, *sources, "-lm"], check=True)
    subprocess.run(["./a.out"], check=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["compile", EXAMPLE_GRAPH], "only a .tflite, an ONNX or an NNTrainer model can be"),
        (["compile", EXAMPLE_MODEL, "--self-test"], "goes with -o NAME.c"),
        (["compile", EXAMPLE_MODEL, "-o", 'a"b.c'], "no quote"),
        (["compile", EXAMPLE_MODEL, "-o", "a.c", "-o", "b.h"], "includes its header as a.h"),
        (["compile", EXAMPLE_MODEL, "--cpu=z80"], "no processor"),
        (["plan", EXAMPLE_MODEL, "-o", "net.c"], "use snugfit compile"),
    ],
)
def test_a_slip_is_refused(arguments, cause):
    assert cause in refusal(*arguments)
