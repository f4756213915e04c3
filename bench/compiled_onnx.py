"""The memory of compiled ONNX models, beside ONNX Runtime's at its best level of optimisation.

Each model is built for this machine, and runs in exactly its stated arena and state. The error is
the largest difference from ONNX Runtime's result, as a share of that output's largest value.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime as ort

import boards
from measure import BUILT, print_header, print_row
from onnx_models import Feeds, feeds_for, plain_options, runtime_bytes, tensors_of

MOST_ERROR = 1e-3
SMALLEST_SCALE = 1e-3  # A sigmoid near 0 has only the absolute precision that it has near 1.
LEVELS = ort.GraphOptimizationLevel.__members__.values()


def error_of(model: Path, feeds: Feeds, folder: Path) -> float:
    session = ort.InferenceSession(model, plain_options())
    given = (feeds[one.name].tobytes() for one in session.get_inputs())
    (folder / "in.bin").write_bytes(b"".join(given))
    boards.call(["cc", "-O2", "-DRUNS=1", "-I.", "net.c", boards.MAIN, "-lm", "-o", "host"], folder)
    boards.call(["./host"], folder)
    errors = []
    with (folder / "out.bin").open("rb") as made:
        for theirs in session.run(None, feeds):
            ours = np.frombuffer(made.read(theirs.nbytes), theirs.dtype).astype(float)
            errors.append(
                np.abs(ours - theirs.ravel()).max() / max(np.abs(theirs).max(), SMALLEST_SCALE)
            )
    return float(np.max(errors))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="--dim=NAME=N and --shape=TENSOR=AxB go on to the command."
    )
    parser.add_argument("models", type=Path, nargs="+", help="with their weights")
    parser.add_argument("--snugfit", type=Path, default=BUILT, help="the command to measure")
    arguments, bindings = parser.parse_known_args()
    program, shares = arguments.snugfit.resolve(), []
    print_header("Bytes", ["model", "ONNX Runtime", "compiled", "share", "error"])
    for model in arguments.models:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            feeds = feeds_for(tensors_of(program, model, bindings, folder))
            command = [program, "compile", model.resolve(), "-o", "net.c", "--json", *bindings]
            ours = json.loads(boards.call(command, folder))["total"]
            theirs = min(runtime_bytes(model, feeds, False, folder, level) for level in LEVELS)
            error = error_of(model, feeds, folder)
        shares.append(ours / theirs)
        print_row([model.stem, f"{theirs:,}", f"{ours:,}", f"{shares[-1]:.1%}", f"{error:.0e}"])
        if not error <= MOST_ERROR:
            raise SystemExit(f"{model}: the results differ")
    print(f"\n{statistics.geometric_mean(shares):.1%} of ONNX Runtime's bytes")


if __name__ == "__main__":
    main()
