"""Whether the arena that `--cpu` gives is the least with which a real TFLite Micro runs.

The runner is a program that you build for that processor, perhaps round an emulator. It is called
as `runner model.tflite BYTES`. It sets the model up with a plain MicroInterpreter in an arena of
that size, runs it once, and exits with 0 if both worked.

`PYTHONPATH=examples python tests/e2e/every_operator.py FOLDER COUNT` writes seeded random models,
of which 41 use every operator.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import parser_for, print_header, print_row

ALIGNMENT = 16
MOST_SPARE = 64
WAYS = {
    "as it is": ["check"],
    "planned": ["plan"],
    "overlapped and tiled": ["plan", "--share=overlap", "--tile", "--effort=1"],
}
VERDICTS = [
    "exact",
    f"up to {MOST_SPARE} spare",
    "more spare",
    "too small",
    "cannot run",
    "unknown",
]


def verdict_on(model: Path, total: int, runner: Path) -> str:
    def runs(size: int) -> bool:
        return not subprocess.run([runner, model, str(size)], capture_output=True).returncode

    if not runs(total):
        return "too small" if runs(2 * total + 4096) else "cannot run"
    if not runs(total - ALIGNMENT):
        return "exact"
    return "more spare" if runs(total - MOST_SPARE - ALIGNMENT) else VERDICTS[1]


def judge(model: Path, way: list[str], arguments: argparse.Namespace, planned: Path) -> str:
    command = [arguments.snugfit, way[0], model, "--json", f"--cpu={arguments.cpu}", *way[1:]]
    command += [f"--kernels={arguments.kernels}"] * bool(arguments.kernels)
    command += ["-o", planned] * (way[0] == "plan")
    summary = json.loads(subprocess.run(command, capture_output=True).stdout)
    if summary["status"] != "ok" or summary["arena"]["unknown"]:
        return "unknown"
    used = planned if way[0] == "plan" else model
    return verdict_on(used, summary["total"], arguments.runner.resolve())


def main() -> None:
    parser = parser_for(__doc__, ".tflite files")
    parser.add_argument("runner", type=Path, help="a program that runs a model in an arena")
    parser.add_argument("--cpu", required=True, help="the processor that it is built for")
    parser.add_argument("--kernels", help="its kernels, if not the processor's usual ones")
    arguments = parser.parse_args()
    models, failures = sorted(arguments.corpus.glob("*.tflite")), []
    print_header(f"The arena on {arguments.cpu}", ["way", *VERDICTS])
    with tempfile.TemporaryDirectory() as folder:
        for name, way in WAYS.items():
            verdicts = {m: judge(m, way, arguments, Path(folder, "planned.tflite")) for m in models}
            counts = Counter(verdicts.values())
            print_row([name, *(counts[verdict] for verdict in VERDICTS)])
            failures += [
                f"{m.name}, {name}: {v}" for m, v in verdicts.items() if v in VERDICTS[2:4]
            ]
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
