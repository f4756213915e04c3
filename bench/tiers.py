"""Plans graphs for a fast and a slow memory, and prints simulated times and the planner's own."""

import json
import random
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from large_graphs import SHAPES, Json
from measure import Result, graph_arguments, launch, print_header, print_row

SHARES = (0.25, 0.6)
ROWS = ("XLA's algorithm", "default memory only", "lower bound", "in the order given")
UNITS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class Outcome:
    ratios: list[float]  # Snugfit's time over that of each of ROWS.
    took: Result


def accelerator(capacity: int) -> Json:
    return {
        "format": 1,
        "flops_per_second": 4e12,
        "transcendentals_per_second": 1e11,
        "copy_bytes_per_second": 2e10,
        "max_copies": 4,
        "memories": [
            {"name": "slow", "bytes_per_second": 2e10, "align": 64},
            {"name": "fast", "bytes_per_second": 4e11, "align": 64, "capacity": capacity},
        ],
    }


def run(program: Path, graph: Path, folder: Path, *options: object) -> tuple[str, Result]:
    log = folder / "summary.txt"
    took, status = launch([program, "plan", graph, *options], log, patience=600)
    if status:
        raise SystemExit(f"{graph}: snugfit ended with {status}: {log.read_text()}")
    return log.read_text(), took


def seconds_in(summary: str, label: str) -> float | None:
    row = re.search(rf"^  {label} +([\d,.]+) (\w+)", summary, re.MULTILINE)
    return float(row[1].replace(",", "")) * UNITS[row[2]] if row else None


def compare(program: Path, graph: Path, share: float) -> Outcome:
    """Fast memory holds this share of what the graph needs in one arena, in the order given."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plan, target = folder / "plan.json", folder / "target.json"
        run(program, graph, folder, "--keep-order", "--share=none", "--effort=1", "-o", plan)
        arena = json.loads(plan.read_text())["memories"][0]["size"]
        target.write_text(json.dumps(accelerator(int(share * arena))))
        summary, took = run(program, graph, folder, "--target", target)
    ours = seconds_in(summary, "Snugfit") or 0
    return Outcome([ours / (seconds_in(summary, label) or ours) for label in ROWS], took)


def report(label: str, outcomes: list[Outcome]) -> None:
    means = map(geometric_mean, zip(*(outcome.ratios for outcome in outcomes), strict=True))
    slowest = max((outcome.took for outcome in outcomes), key=lambda took: took.cpu)
    print_row(
        [label, *(f"{mean:.1%}" for mean in means), f"{slowest.cpu:.1f} / {slowest.wall:.1f}"]
    )


def main() -> None:
    arguments = graph_arguments(__doc__, "onnx", ops=2000)
    graphs = sorted(arguments.corpus.glob("onnx/*.graph.json")) if arguments.corpus else []
    print_header("Snugfit's simulated time, as a share of:", ["graphs", *ROWS, "longest planning"])
    for share in SHARES if graphs else ():
        outcomes = [compare(arguments.snugfit, graph, share) for graph in graphs]
        report(f"{len(graphs)} models, {share:.0%} fast", outcomes)
    for label, make in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            graph = Path(folder, "graph.json")
            graph.write_text(json.dumps(make(arguments.ops, random.Random(1))))
            outcome = compare(arguments.snugfit, graph, SHARES[0])
        report(f"{label}, {arguments.ops:,} operators", [outcome])


if __name__ == "__main__":
    main()
