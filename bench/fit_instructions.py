"""Fits the costs in src/codegen/instructions.h to the instructions of each call under QEMU.

It compiles every .tflite in the folders for every board, with loops and with whole tensors. It
prints the errors of whole models' estimates, also for models that a fit has not seen, and with
--write it replaces the table. Run it again after a kernel changes. It needs SciPy.
"""

import argparse
import json
import re
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

import boards
from measure import BUILT, print_header, print_row

TABLE = Path(__file__).resolve().parents[1] / "src/codegen/instructions.h"
WAYS = [[], ["--whole-tensors"]]
GENERATED_WEIGHT = 0.3  # They only have to settle what the real models leave open.
FOLDS = 4
MOST_INSTRUCTIONS = 1e8  # By the present estimate. Larger runs only take time.
TIMING = 4  # The instructions that timing a call adds to it, and as many between calls.
SMALLEST = 20_000  # Below so many instructions, a model's error is not reported.


@dataclass(frozen=True)
class Sample:
    model: str
    weight: float
    counts: list[Counter[str]]  # For each call, and then for what lies between them.
    instructions: list[float]


def sample_of(model: Path, cpu: str, way: list[str], weight: float, snugfit: Path) -> Sample | None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [snugfit.resolve(), "compile", model.resolve(), f"--cpu={cpu}", *way]
        try:
            said = boards.call([*command, "-o", "net.c", "--json", "--dump=compile"], folder)
        except RuntimeError:
            return None
        source, summary = (folder / "net.c").read_text(), json.JSONDecoder().raw_decode(said)[0]
        has_control = re.search(r"for \(;;\)|if \(\*\(|_custom_", source.split("int net_run")[-1])
        if has_control or summary["compiled"]["instructions"] > MOST_INSTRUCTIONS:
            return None
        boards.write_random_inputs(folder)
        boards.build(cpu, folder, times_calls=True)
        run = boards.run(cpu, folder, shift=6)
    calls: dict[int, Counter[str]] = defaultdict(Counter)
    for number, term, amount in re.findall(r"(?:call (\d+)|between calls): (.*)=(\d+)", said):
        calls[int(number or -1)][term] += int(amount)
    between = calls.pop(-1, Counter())
    numbers = [number for number in calls if number in run.of_calls]
    own = [float(run.of_calls[n] - TIMING * calls[n]["call"]) for n in numbers]
    rest = run.instructions - sum(own) - 2 * TIMING * sum(calls[n]["call"] for n in numbers)
    return Sample(model.name, weight, [*(calls[n] for n in numbers), between], [*own, max(rest, 0)])


def fit(samples: list[Sample]) -> dict[str, float]:
    """Minimises each call's relative error, weighted by its share of its model."""
    terms = sorted({term for sample in samples for counts in sample.counts for term in counts})
    rows, wanted = [], []
    for sample in samples:
        total = sum(sample.instructions)
        for counts, instructions in zip(sample.counts, sample.instructions, strict=True):
            weight = sample.weight * (instructions / total + 0.002) ** 0.5 / (instructions + 100)
            rows.append([counts[term] * weight for term in terms])
            wanted.append(instructions * weight)
    norms = np.linalg.norm(rows, axis=0) + 1e-12
    costs = nnls(np.array(rows) / norms, np.array(wanted), maxiter=100_000)[0] / norms
    return dict(zip(terms, map(float, costs), strict=True))


def error_of(sample: Sample, costs: dict[str, float]) -> float:
    counts: Counter[str] = sum(sample.counts, Counter())
    estimate = sum(amount * costs.get(term, 20) for term, amount in counts.items())
    return abs(estimate / sum(sample.instructions) - 1)


def report(cpu: str, samples: list[Sample], judged: set[str]) -> None:
    names, costs = sorted(judged), fit(samples)
    large = [s for s in samples if s.model in judged and sum(s.instructions) > SMALLEST]
    seen, unseen = [error_of(sample, costs) for sample in large], []
    for fold in range(FOLDS):
        others = fit([s for s in samples if s.model not in names[fold::FOLDS]])
        unseen += [(error_of(s, others), s.model) for s in large if s.model in names[fold::FOLDS]]
    errors = [error for error, _ in unseen]
    figures = [np.median(seen), max(seen), np.median(errors), np.quantile(errors, 0.9), max(errors)]
    print_row([cpu, *(f"{figure:.1%}" for figure in figures), max(unseen)[1]])


def write_table(fits: list[dict[str, float]]) -> None:
    text, lines = TABLE.read_text(), []
    for term in sorted({term for costs in fits for term in costs}):
        known = [costs[term] for costs in fits if term in costs]
        cells = ", ".join(f"{float(f'{costs.get(term, max(known)):.3g}'):g}" for costs in fits)
        lines.append(f'    {{"{term}", {{{cells}}}}},\n')
    head = text[: text.index("COSTS[] = {")]
    TABLE.write_text(head + "COSTS[] = {\n" + "".join(lines) + "};\n\n#endif\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="of real models")
    parser.add_argument("--generated", type=Path, help="models that are fitted, and not judged")
    parser.add_argument("--snugfit", type=Path, default=BUILT, help="the command to measure")
    parser.add_argument("--write", action="store_true", help="replace the table")
    arguments = parser.parse_args()
    real = sorted(model for folder in arguments.folders for model in folder.glob("*.tflite"))
    generated = sorted(arguments.generated.glob("*.tflite")) if arguments.generated else []
    jobs = [(model, WAYS[i % 2], GENERATED_WEIGHT) for i, model in enumerate(generated)]
    jobs += [(model, WAYS[0], 1) for model in real] + [(model, WAYS[1], 1) for model in real[::3]]
    columns = ["processor", "median", "worst", "unseen: median", "9 in 10", "worst", "which"]
    print_header("Errors of the estimate", columns)
    fits = []
    for cpu in boards.BOARDS:
        with ThreadPoolExecutor(cpu_count()) as pool:
            tasks = [
                pool.submit(sample_of, model, cpu, way, weight, arguments.snugfit)
                for model, way, weight in jobs
            ]
        samples = [sample for task in tasks if (sample := task.result())]
        report(cpu, samples, {model.name for model in real})
        fits.append(fit(samples))
    if arguments.write:
        write_table(fits)


if __name__ == "__main__":
    main()
