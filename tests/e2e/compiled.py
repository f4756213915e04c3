"""Compiles a model, runs the C under sanitizers, and compares it with TFLite Micro."""

import subprocess
from pathlib import Path

import numpy as np
from bench import boards
from tflite_micro.python.tflite_micro import runtime

import micro
from command import snugfit, write
from tflite_builder import schema

RUNS = 3
STRICT = boards.STRICT
# The boards run optimised builds. Here, optimising would take longer than all the rest of a test.
SANITIZED = ["-O0", "-pipe", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def record(model, arena_bytes, runs):
    main = schema.Model.GetRootAs(model).Subgraphs(0)
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=arena_bytes)
    random, given, made = np.random.default_rng(0), [], []
    for _ in range(runs):
        for i in range(main.InputsLength()):
            given.append(micro.random_input(random, interpreter.get_input_details(i)))
            interpreter.set_input(given[-1], i)
        interpreter.invoke()
        made += [np.array(interpreter.get_output(i)) for i in range(main.OutputsLength())]
    interpreter.print_allocations()
    return given, made


def expected_of(model: bytes):
    """Leaves the inputs in in.bin, and returns the outputs of every run."""
    given, made = micro.run(model, invocations=RUNS, application=record).outputs
    Path("in.bin").write_bytes(b"".join(value.tobytes() for value in given))
    return made


def compile_model(model: bytes, *options):
    return snugfit("compile", write("model.tflite", model), "-o", "net.c", *options).stdout


def run_on_host(*sources, flags=SANITIZED, runs=RUNS):
    """Builds net.c, and returns what it makes of in.bin."""
    files = ["net.c", boards.MAIN, *sources]
    build = ["cc", *STRICT, *flags, f"-DRUNS={runs}", "-I.", *files, "-lm", "-o", "host"]
    for command in (build, ["./host"]):
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
    return Path("out.bin").read_bytes()


def agrees(got: bytes, expected) -> bool:
    """Integers have the same bits. Floats are within 1e-4 of the output's largest."""
    if len(got) != sum(want.nbytes for want in expected):
        return False
    at = 0
    for want in expected:
        ours = np.frombuffer(got, want.dtype, want.size, at).reshape(want.shape)
        at += want.nbytes
        finite = np.abs(want[np.isfinite(want)]) if want.dtype.kind == "f" else None
        slack = 0 if finite is None else 1e-4 * finite.max(initial=0) + 1e-6
        if not (np.array_equal(ours, want) or (slack and np.allclose(ours, want, 0, slack, True))):
            print("ours", ours.ravel()[:24], "theirs", want.ravel()[:24], sep="\n")
            return False
    return True


def prove_compiled(model: bytes, *options):
    """Returns the summary."""
    expected, summary = expected_of(model), compile_model(model, *options)
    assert agrees(run_on_host(), expected)
    return summary


def run_on_board(cpu="cortex-m4", **building):
    """As run_on_host, on an emulated board. Also returns what that measured."""
    boards.build(cpu, Path.cwd(), runs=RUNS, **building)
    measured = boards.run(cpu, Path.cwd())
    return Path("out.bin").read_bytes(), measured
