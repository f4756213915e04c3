"""Runs each command on extreme shapes at two sizes, and prints the CPU seconds and peak MiB.

A cell is the seconds at the small size, those at the large size, and the MiB at the large size.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from pathlib import Path

from extreme_files import FORMATS
from extreme_shapes import SHAPES, Program
from measure import BUILT, limit_memory, print_header, print_row

TARGET = {
    "format": 1,
    "flops_per_second": 10**9,
    "transcendentals_per_second": 10**9,
    "copy_bytes_per_second": 10**9,
    "memories": [
        {"name": "slow", "bytes_per_second": 10**9},
        {"name": "fast", "bytes_per_second": 10**10, "capacity": 4096},
    ],
}

# The format of the input, and the arguments. `check` reads what `json` wrote.
JOBS = {
    "json": ("json", "plan {input} -o {input}.plan.json"),
    "hlo": ("hlo", "plan {input} -o out.hlo"),
    "onnx": ("onnx", "plan {input} -o out.onnx"),
    "tflite": ("tflite", "plan {input} -o out.tflite"),
    "ini": ("ini", "plan {input}"),
    "csv": ("csv", "plan {input} -o out.csv -o out.html"),
    "trace": ("trace", "plan {input}"),
    "check": ("json", "check {input} {input}.plan.json"),
    "convert": ("hlo", "convert {input} -o out.json"),
    "outputs": ("json", "plan {input} --json -o out.csv -o out.h -o out.html -o out.svg"),
    "overlap": ("tflite", "plan {input} --share overlap"),
    "train": ("forward", "plan {input} --train"),
    "recompute": ("json", "plan {input} --recompute --capacity 2KiB"),
    "target": ("json", "plan {input} --target target.json"),
    "tile": ("tflite", "plan {input} --tile -o out.tflite"),
    "shard": ("json", "shard {input} --devices 4"),
}


def input_for(folder: Path, shape: str, count: int, ending: str) -> Path | None:
    path = folder / f"{shape}.{count}.{ending}"
    if not path.exists():
        program = Program()
        SHAPES[shape](program, count)
        content = FORMATS[ending](program)
        if content is None:
            return None
        path.write_bytes(content)
    return path


def run(command: list[str], folder: Path, patience: int) -> tuple[str, str]:
    """The seconds and the MiB. GNU time measures them: a child of ours would start at our size."""

    def limit() -> None:
        limit_memory()
        resource.setrlimit(resource.RLIMIT_CPU, (patience, patience))

    timed = ["time", "--format", "%U %S %M", *command]
    result = subprocess.run(timed, cwd=folder, capture_output=True, preexec_fn=limit, check=False)
    user, system, kibibytes = map(float, result.stderr.splitlines()[-1].split())
    outcome = {0: "", 1: "", 2: " (refused)"}.get(result.returncode, " (killed)")
    return f"{user + system:.2f}{outcome}", f"{kibibytes / 1024:.0f}"


def cell(arguments: argparse.Namespace, folder: Path, shape: str, job: str) -> str:
    ending, words = JOBS[job]
    times, memory = [], ""
    for count in arguments.sizes:
        path = input_for(folder, shape, count, ending)
        if not path:
            return ""
        command = [str(arguments.snugfit.resolve()), *words.format(input=path.name).split()]
        if arguments.effort and command[1] in ("plan", "shard"):
            command += ["--effort", arguments.effort]
        seconds, memory = run(command, folder, arguments.patience)
        times.append(seconds)
    return " / ".join([*times, memory])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snugfit", type=Path, default=BUILT, help="the command to measure")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--effort", help="passed on to the command")
    parser.add_argument("--patience", type=int, default=60, help="CPU seconds for one run")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs for another run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        (folder / "target.json").write_text(json.dumps(TARGET))
        print_header(f"Sizes: {arguments.sizes}", ["shape", *arguments.jobs])
        for shape in arguments.shapes:
            print_row([shape, *(cell(arguments, folder, shape, job) for job in arguments.jobs)])


if __name__ == "__main__":
    main()
