"""Plans HLO modules beside XLA's own assignments, and times a large generated module."""

import argparse
import json
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median

from ordering import plan


def needed(program: Path, *arguments: object) -> int:
    done = subprocess.run(
        [program, *map(str, arguments)], capture_output=True, text=True, check=True
    )
    found = re.search(r"need ([\d,]+) byte", done.stdout)
    if not found:
        raise SystemExit(f"no size in: {done.stdout}")
    return int(found[1].replace(",", ""))


def compare(program: Path, folder: Path) -> None:
    """XLA's figure is that of its dump, as the checker replays it."""
    settings = [["--keep-order"], [], ["--separate-outputs"]]
    rows = []
    print("| module | XLA | its order | Snugfit's order | and separate outputs |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for module in sorted(folder.glob("*.hlo*")):
        name = module.name.split(".")[0]
        xla = needed(program, "check", module, next(folder.glob(f"{name}.assignment.txt*")))
        rows.append([needed(program, "plan", module, *options) / xla for options in settings])
        print(f"| {name} | {xla:,} | " + " | ".join(f"{ratio:.1%}" for ratio in rows[-1]) + " |")
    for label, average in (("geometric mean", geometric_mean), ("median", median)):
        cells = (f"{average(column):.1%}" for column in zip(*rows, strict=True))
        print(f"| {label} | | " + " | ".join(cells) + " |")


def training_step(instructions: int, chance: random.Random) -> str:
    """Layers, their gradients and last the updates of donated weights, with wordy metadata."""
    lines: list[str] = []

    def add(rows: int, columns: int, text: str) -> str:
        notes = json.dumps(f"jit(step)/transpose(jvp(layer_{len(lines)}))/dot_general")
        shape = f"f32[{rows},{columns}]{{1,0}}"
        source = f'source_file="model.py" source_line={len(lines) % 500}'
        lines.append(f"  %v{len(lines)} = {shape} {text}, metadata={{op_name={notes} {source}}}")
        return f"%v{len(lines) - 1}"

    def dot(rows: int, columns: int, left: str, right: str, axes: str) -> str:
        contracted = f"lhs_contracting_dims={{{axes[0]}}}, rhs_contracting_dims={{{axes[1]}}}"
        return add(rows, columns, f"dot({left}, {right}), {contracted}")

    width, layers = 256, []
    value = add(64, width, "parameter(0)")
    for index in range(instructions // 7):
        after = 64 * chance.randint(1, 8)
        weight = add(width, after, f"parameter({index + 1})")
        active = add(64, after, f"tanh({dot(64, after, value, weight, '10')})")
        layers.append((value, weight, active, width, after))
        value, width = active, after
    gradient, steps = add(64, width, f"negate({value})"), []
    for value, weight, active, width, after in reversed(layers):
        inner = add(64, after, f"multiply({gradient}, {active})")
        steps.append((width, after, f"subtract({weight}, {dot(width, after, value, inner, '00')})"))
        gradient = dot(64, width, inner, weight, "11")
    outputs = [add(*step) for step in reversed(steps)]
    aliases = ", ".join(f"{{{i}}}: ({i + 1}, {{}}, may-alias)" for i in range(len(outputs)))
    shapes = ", ".join(f"f32[{rows},{columns}]{{1,0}}" for rows, columns, _ in reversed(steps))
    lines.append(f"  ROOT %result = ({shapes}) tuple({', '.join(outputs)})")
    return (
        f"HloModule step, input_output_alias={{ {aliases} }}\nENTRY main {{\n"
        + "\n".join(lines)
        + "\n}\n"
    )


def time_large(program: Path, instructions: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder, "large.hlo")
        text = training_step(instructions, random.Random(1))
        module.write_text(text + "ENTRY")  # Refused only once all of it has been parsed.
        start = time.perf_counter()
        refused = subprocess.run([program, "plan", module], capture_output=True, text=True)
        rate = len(text) / 1e6 / (time.perf_counter() - start)
        if "two ENTRY" not in refused.stderr:
            raise SystemExit(refused.stderr)
        module.write_text(text)
        size, seconds, resident = plan(program, module)
    print(f"{instructions:,} instructions, {len(text) / 1e6:.0f} MB: parsed at {rate:.0f} MB/s;")
    print(f"planned in {seconds:.1f} s and {resident} MiB, to {size:,} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "build" / "snugfit"
    parser.add_argument("corpus", type=Path, nargs="?", help="a folder with hlo/")
    parser.add_argument("--snugfit", type=Path, default=built, help="the command to measure")
    parser.add_argument("--instructions", type=int, default=200_000)
    arguments = parser.parse_args()
    if arguments.corpus:
        compare(arguments.snugfit, arguments.corpus / "hlo")
    time_large(arguments.snugfit, arguments.instructions)


if __name__ == "__main__":
    main()
