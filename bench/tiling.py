"""What `--tile` does to each convolutional model: arena, work, file, times and output bits.

A peer is a program that runs a model on other kernels, such as TFLite Micro built with CMSIS-NN.
It is called as `peer model.tflite`. Until its input ends it reads the raw bytes of each of the
model's inputs, runs the model, and writes the raw bytes of each output.
"""

import argparse
import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import numpy.typing as npt
from tflite_micro.python.tflite_micro import runtime
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

from measure import launch, parser_for, print_header, print_row

ARENA_BYTES = 64 << 20
INVOCATIONS = 4
TIMING_SECONDS = 2
STANDARD_ERROR = 2


@dataclass(frozen=True)
class Run:
    interpreter: Any
    inputs: list[list[npt.NDArray[Any]]]
    outputs: list[bytes]  # For each invocation.
    head: int
    tail: int


def waves(random: np.random.Generator, details: Any) -> npt.NDArray[Any]:
    """With noise on top. Pooling would average plain noise away."""
    shape, dtype = tuple(details["shape"]), np.dtype(details["dtype"])
    phases = np.indices(shape).T @ random.uniform(0, 0.4, len(shape))
    values = 0.7 * np.sin(phases.T) + random.uniform(-0.3, 0.3, shape)
    scale = np.iinfo(dtype).max if dtype.kind in "iu" else 1
    return np.ascontiguousarray(values * scale).astype(dtype)


def allocations_of(interpreter: Any) -> tuple[int, int]:
    """The runtime only prints them."""
    with tempfile.TemporaryFile("w+") as log:
        saved = os.dup(STANDARD_ERROR)
        os.dup2(log.fileno(), STANDARD_ERROR)
        interpreter.print_allocations()
        os.dup2(saved, STANDARD_ERROR)
        os.close(saved)
        log.seek(0)
        head, tail = re.findall(r"Arena allocation (?:head|tail) (\d+)", log.read())
    return int(head), int(tail)


def invoke(interpreter: Any, inputs: list[npt.NDArray[Any]]) -> float:
    """Returns the CPU time."""
    for index, value in enumerate(inputs):
        interpreter.set_input(value, index)
    start = time.process_time()
    interpreter.invoke()
    return time.process_time() - start


def quickest_times(*runs: Run) -> list[float]:
    """They take turns, so that a busy spell slows all alike."""
    rounds: list[list[float]] = []
    end = time.process_time() + TIMING_SECONDS
    while len(rounds) < INVOCATIONS or time.process_time() < end:
        rounds.append([invoke(each.interpreter, each.inputs[0]) for each in runs])
    return [min(times) for times in zip(*rounds, strict=True)]


def run(path: Path) -> Run:
    model = path.read_bytes()
    ends = schema.Model.GetRootAs(model).Subgraphs(0)
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=ARENA_BYTES)
    random, outputs = np.random.default_rng(0), []
    details = [interpreter.get_input_details(index) for index in range(ends.InputsLength())]
    inputs = [[waves(random, each) for each in details] for _ in range(INVOCATIONS)]
    for values in inputs:
        invoke(interpreter, values)
        results = map(interpreter.get_output, range(ends.OutputsLength()))
        outputs.append(b"".join(result.tobytes() for result in results))
    return Run(interpreter, inputs, outputs, *allocations_of(interpreter))


def convolutions_work(path: Path) -> int:
    """Multiply-accumulates of the main subgraph's convolutions, with those in the padding."""
    root = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in root.operatorCodes]
    wanted = [schema.BuiltinOperator.CONV_2D, schema.BuiltinOperator.DEPTHWISE_CONV_2D]
    tensors = root.subgraphs[0].tensors
    return sum(
        int(np.prod(tensors[op.inputs[1]].shape) * np.prod(tensors[op.outputs[0]].shape[:-1]))
        for op in root.subgraphs[0].operators
        if codes[op.opcodeIndex] in wanted
    )


def verdict(before: list[bytes], after: list[bytes]) -> str:
    if before != after:
        return "NO"
    return "yes" if len(set(before)) > 1 else "yes, but constant"


def verdict_of_peer(peer: Path, model: Path, tiled: Path, given: Run) -> str:
    size, outputs = len(given.outputs[0]), []
    inputs = b"".join(value.tobytes() for values in given.inputs for value in values)
    for path in (model, tiled):
        done = subprocess.run([peer.resolve(), path], input=inputs, capture_output=True)
        if done.returncode or len(done.stdout) != size * INVOCATIONS:
            return "cannot run the original" if path == model else "NO: cannot run"
        outputs.append([done.stdout[at : at + size] for at in range(0, len(done.stdout), size)])
    return verdict(*outputs)


def compare(model: Path, before: Run, arguments: argparse.Namespace, folder: Path) -> float:
    """Prints the model's row, and returns its whole arena as a share of the original's."""
    tiled, log = folder / "tiled.tflite", folder / "log"
    command = [arguments.snugfit, "plan", model, "--tile", "-o", tiled, *arguments.options.split()]
    planning, status = launch(command, log, patience=600)
    if status:
        raise RuntimeError(f"snugfit ended with {status}: {log.read_text()}")
    after = run(tiled)
    share = (after.head + after.tail) / (before.head + before.tail)
    cells = [
        model.stem,
        *(f"{size:,}" for size in (before.head, before.tail, after.head, after.tail)),
        f"{share:.3f}",
        f"{convolutions_work(tiled) / convolutions_work(model) - 1:+.1%}",
        f"{tiled.stat().st_size / model.stat().st_size - 1:+.1%}",
        f"{planning.cpu:.1f}",
        *(f"{1000 * seconds:.1f}" for seconds in quickest_times(before, after)),
        verdict(before.outputs, after.outputs),
    ]
    if arguments.peer:
        cells.append(verdict_of_peer(arguments.peer, model, tiled, before))
    print_row(cells)
    return share


def main() -> None:
    parser = parser_for(__doc__, "tflite/")
    parser.add_argument("peer", type=Path, nargs="?", help="a program that runs models")
    parser.add_argument("--options", default="", help="further options for snugfit plan")
    arguments = parser.parse_args()
    headings = ["model", "head", "tail", "tiled head", "tiled tail", "share", "work", "file"]
    headings += ["planning, CPU s", "run, ms", "tiled run, ms", "same bits"]
    print_header("Tiling on TFLite Micro", headings + ["on the peer"] * bool(arguments.peer))
    shares, left_out = [], []
    for model in filter(convolutions_work, sorted(arguments.corpus.glob("tflite/*.tflite"))):
        try:
            before = run(model)
        except RuntimeError:
            left_out.append(model.stem)
            continue
        with tempfile.TemporaryDirectory() as folder:
            shares.append(compare(model, before, arguments, Path(folder)))
    if not shares:
        parser.error(f"{arguments.corpus} holds no tflite/*.tflite with convolutions that runs")
    print(f"\nGeometric mean of {len(shares)} shares: {geometric_mean(shares):.3f}")
    if left_out:
        print("TFLite Micro cannot run the original:", ", ".join(left_out))


if __name__ == "__main__":
    main()
