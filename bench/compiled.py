"""RAM, flash and instructions of compiled models, beside TFLite Micro with CMSIS-NN.

The instructions are QEMU's, and not cycles. The runner is a program that you build round an
emulator of the same processor. It is called as `runner model.tflite BYTES`, runs the model once in
an arena of that size, prints `instructions N` for Invoke(), and exits with 0 if it worked. Vela and
TiGrIS, both from PyPI, run nothing here: their columns are what they report. --chart needs
Matplotlib.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import boards
from measure import BUILT, print_header, print_row

ALIGNMENT = 16
WAYS = {"whole tensors": ["--whole-tensors"], "default": [], "--feed-rows": ["--feed-rows"]}


@dataclass(frozen=True)
class Cost:
    ram: int
    flash: int
    instructions: int


def said_by(*command: object) -> str | None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    return None if done.returncode else done.stdout


def compiled(model: Path, words: list[str], arguments: argparse.Namespace) -> Cost:
    """RAM is the arena, the state and the deepest stack."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [arguments.snugfit.resolve(), "compile", model.resolve(), "-o", "net.c", *words]
        total = json.loads(boards.call([*command, f"--cpu={arguments.cpu}", "--json"], folder))[
            "total"
        ]
        boards.write_random_inputs(folder)
        boards.build(arguments.cpu, folder, compiler=arguments.compiler, level=arguments.level)
        run = boards.run(arguments.cpu, folder)
    return Cost(total + run.stack, run.flash, run.instructions)


def interpreted(model: Path, arguments: argparse.Namespace) -> Cost:
    """RAM is the least arena that works, and flash the model's file without the runtime's code."""
    summary = said_by(arguments.snugfit, "check", model, f"--cpu={arguments.cpu}", "--json")
    arena = json.loads(summary or "{}")["total"]
    while said_by(arguments.runner, model, arena - ALIGNMENT) is not None:
        arena -= ALIGNMENT
    found = re.search(r"instructions (\d+)", said_by(arguments.runner, model, arena) or "")
    if not found:
        raise RuntimeError(f"{model} does not run in {arena} bytes")
    return Cost(arena, model.stat().st_size, int(found[1]))


def by_vela(model: Path, vela: Path) -> int | None:
    """Its SRAM for an Ethos-U55, which leaves out the operators that stay on the processor."""
    with tempfile.TemporaryDirectory() as folder:
        said = said_by(
            vela,
            model,
            "--optimise=Size",
            "--accelerator-config=ethos-u55-128",
            f"--output-dir={folder}",
        )
    found = re.search(r"Total SRAM used +([\d.]+) KiB", said or "")
    runs_any = re.search(r"NPU operators = [1-9]", said or "")
    return round(float(found[1]) * 1024) if found and runs_any else None


def by_tigris(model: Path, tigris: Path, arena: int) -> int | None:
    """The least sum of its fast and slow memory, over budgets from the arena down."""
    sums = []
    for budget in (int(arena * 0.7**step) for step in range(14)):
        report = json.loads(said_by(tigris, "analyze", model, "--json", "-m", budget) or "{}")
        if (
            not report
            or report["model"]["unsupported_operators"]
            or report["fast"]["verdict"] == "needs_work"
        ):
            break
        sums.append(report["fast"]["scheduled_peak_bytes"] + report["slow"]["peak_bytes"])
    return min(sums, default=None)


def draw(shares: dict[str, list[tuple[float, float]]], cpu: str, path: Path) -> None:
    from matplotlib import pyplot, rcParams, ticker

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 11})
    figure, axes = pyplot.subplots(figsize=(7.2, 3.8), layout="constrained")
    axes.scatter([1], [1], color="black", marker="s", label="TFLite Micro with CMSIS-NN")
    for (way, points), marker in zip(shares.items(), "^oD", strict=True):
        axes.scatter(*zip(*points, strict=True), marker=marker, s=28, label=f"Snugfit, {way}")
    axes.set(xscale="log", ylim=(0, 1.1), xlabel="RAM", ylabel="Instructions under QEMU")
    axes.set_xticks([0.03, 0.05, 0.1, 0.25, 0.5, 1], minor=False)
    axes.minorticks_off()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    axes.set_title(f"{len(shares['default'])} int8 models on {cpu}", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None, "Type": None, "Format": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="means are over those named *int8*")
    parser.add_argument("--runner", type=Path, required=True)
    parser.add_argument("--cpu", default="cortex-m4", choices=list(boards.BOARDS))
    parser.add_argument("--compiler", default="gcc", help="or a clang")
    parser.add_argument("--level", default="-O2", help="such as --level=-Os")
    parser.add_argument("--vela", type=Path)
    parser.add_argument("--tigris", type=Path)
    parser.add_argument("--chart", type=Path, help="an .svg to write")
    parser.add_argument("--snugfit", type=Path, default=BUILT, help="the command to measure")
    arguments = parser.parse_args()
    columns = ["model", "RAM: TFLite Micro", *WAYS, "Vela", "TiGrIS", "flash: file", "compiled"]
    print_header(arguments.cpu, [*columns, "instructions: CMSIS-NN", "compiled", "share"])
    shares: dict[str, list[tuple[float, float]]] = {way: [] for way in WAYS}
    for model in arguments.models:
        theirs = interpreted(model, arguments)
        ours = {way: compiled(model, words, arguments) for way, words in WAYS.items()}
        usual = ours["default"]
        cells = [theirs.ram, *(cost.ram for cost in ours.values())]
        peers = [
            arguments.vela and by_vela(model, arguments.vela),
            arguments.tigris and by_tigris(model, arguments.tigris, theirs.ram),
        ]
        rest = [theirs.flash, usual.flash, theirs.instructions, usual.instructions]
        share = f"{usual.instructions / theirs.instructions:.0%}"
        print_row([model.stem, *(f"{n:,}" if n else "" for n in [*cells, *peers, *rest]), share])
        for way, cost in ours.items():
            if "int8" in model.name:
                shares[way].append((cost.ram / theirs.ram, cost.instructions / theirs.instructions))
    for way, points in shares.items():
        if points:
            ram, work = map(statistics.geometric_mean, zip(*points, strict=True))
            print(f"\n{way}: {ram:.1%} of the RAM, {work:.1%} of the instructions")
    if arguments.chart:
        draw(shares, arguments.cpu, arguments.chart)


if __name__ == "__main__":
    main()
