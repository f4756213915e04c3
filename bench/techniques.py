"""What each of the packer's techniques earns: the same inputs without it, on one thread."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from instances import (
    Buffer,
    disguised,
    instances_in,
    name_and_capacity,
    peak_of,
    program_like,
    read_buffers,
)
from measure import measure, parser_for, print_header, print_row, snugfit

PACKER_TECHNIQUES = [
    *("search", "learning", "restarts", "section-bound", "tightest-first"),
    *("parts", "vectors", "skyline", "windows", "flush"),
]


@dataclass
class Case:
    buffers: Sequence[Buffer]
    goal: int  # The capacity, or the peak of live bytes.


def fit_all(options: argparse.Namespace, flags: list[str], cases: list[Case]) -> list[str]:
    flags = [*flags, f"--time={options.seconds}"]
    results = [
        measure(snugfit(options.snugfit, *flags, "--capacity", case.goal), case.buffers)
        for case in cases
    ]
    fitted = sum(result.arena is not None for result in results)
    return [f"{fitted} of {len(cases)}", f"{sum(result.cpu for result in results):.1f}"]


def minimise_all(options: argparse.Namespace, flags: list[str], cases: list[Case]) -> list[str]:
    excesses, cpu = [], 0.0
    for case in cases:
        result = measure(snugfit(options.snugfit, *flags), case.buffers)
        assert result.arena is not None
        excesses.append(result.arena / case.goal - 1)
        cpu += result.cpu
    return [f"{mean(excesses):.3%}", f"{cpu:.1f}"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--copies", type=int, default=4, help="of each hard instance")
    parser.add_argument("--trace-copies", type=int, default=2, help="of each real trace")
    parser.add_argument("--seconds", type=float, default=1, help="for each hard instance")
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="NAME",
        choices=PACKER_TECHNIQUES,
        default=PACKER_TECHNIQUES,
        help="techniques to switch off",
    )
    options = parser.parse_args()
    hard_paths = instances_in(options.corpus / "challenging")
    hard = [
        Case(disguised(read_buffers(path), copy), name_and_capacity(path)[1])
        for path in hard_paths
        for copy in range(options.copies)
    ]
    least = [Case(case.buffers, peak_of(case.buffers)) for case in hard]
    originals = map(read_buffers, instances_in(options.corpus / "pack"))
    traces = [
        Case(disguised(buffers, copy), peak_of(buffers))
        for buffers in originals
        for copy in range(options.trace_copies)
    ]
    programs = (program_like(10_000 << seed % 4, seed) for seed in range(8))
    generated = [Case(buffers, peak_of(buffers)) for buffers in programs]
    print_header(
        "Hard instances that fit, and the mean excess over the peak at the default effort",
        ["without", "fit", "CPU s", "hard", "CPU s", "traces", "CPU s", "generated", "CPU s"],
    )
    for name in ["", *options.only]:
        flags = ["--threads=1", *([f"--without={name}"] if name else [])]
        print_row(
            [
                f"`{name}`" if name else "nothing",
                *fit_all(options, flags, hard),
                *minimise_all(options, flags, least),
                *minimise_all(options, flags, traces),
                *minimise_all(options, flags, generated),
            ]
        )


if __name__ == "__main__":
    main()
