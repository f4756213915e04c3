"""The head of the TFLite Micro arena with each option, as a share of what the original needs."""

import argparse
import json
import math
import subprocess
from pathlib import Path

SETTINGS = [
    "--keep-order --share none",
    "--share inplace",
    "--kernels reference",
    "--share overlap --kernels cmsis-nn",
    "--share overlap --kernels reference",
]


def share_of_original(program: Path, model: Path, options: str) -> float:
    command = [str(program), "plan", str(model), "--json", *options.split()]
    summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    own = summary.get("runtime", summary)  # Vela's plan stays, and has no comparison.
    return float(summary["needed"] / own["needed"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "build" / "snugfit"
    parser.add_argument("corpus", type=Path, help="a folder with tflite/")
    parser.add_argument("--snugfit", type=Path, default=built, help="the command to measure")
    arguments = parser.parse_args()
    models = sorted(arguments.corpus.glob("tflite/*.tflite"))
    print(f"| options | geometric mean of {len(models)} | best | worst |")
    print("| --- | ---: | ---: | ---: |")
    for options in SETTINGS:
        shares = [share_of_original(arguments.snugfit, model, options) for model in models]
        mean = math.prod(shares) ** (1 / len(shares))
        print(f"| `{options}` | {mean:.1%} | {min(shares):.1%} | {max(shares):.1%} |")


if __name__ == "__main__":
    main()
