"""Counts a compiled model's instructions, loads, stores and branches, function by function.

Fewer instructions mean less time on a chip only if they are not bought with more of the others.
QEMU logs every instruction, so a model of ten million takes about half a minute.
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import boards
from measure import BUILT, print_header, print_row

COLUMNS = ["instructions", "loads", "words loaded", "stores", "branches"]
BRANCH = re.compile(r"(b(l|l?x|eq|ne|[cv][cs]|mi|pl|hi|l[set]|g[et])?|cbn?z|le(tp)?)(\.[nw])?")


def words_moved(mnemonic: str, operands: str) -> int:
    """What a vector load widens counts at its size in memory."""
    if listed := re.search(r"\{(.*)\}", operands):
        if re.match(r"v(ld|st)[24]", mnemonic):
            return 4
        ends = re.fullmatch(r"d(\d+)-d(\d+)", listed[1])
        return 2 * (int(ends[2]) - int(ends[1]) + 1) if ends else listed[1].count(",") + 1
    if vector := re.match(r"v(?:ld|st)r([bhw])t?\.\D?(\d+)", mnemonic):
        return 4 * {"b": 8, "h": 16, "w": 32}[vector[1]] // int(vector[2])
    return 2 if mnemonic.startswith("ldrd") else 1


def tally(emulator: Sequence[str], program: Path, folder: Path) -> dict[str, Counter[str]]:
    listing = ["arm-none-eabi-objdump", "-d", "--no-show-raw-insn", "-marmv8.1-m.main", program]
    function, code = "", {}
    for line in boards.call(listing, folder).splitlines():
        if label := re.fullmatch(r"\w+ <([^.>]+).*>:", line):
            function = label[1]
        elif found := re.match(r" *(\w+):\t(\S+)\t?(.*)", line):
            code[int(found[1], 16)] = (function, found[2], found[3])
    logging = [*emulator, "-singlestep", "-d", "exec,nochain", "-D", "/dev/stdout"]
    with subprocess.Popen(
        logging, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        times = Counter(
            line.split(b"/", 2)[1] for line in run.stdout or () if line.startswith(b"Trace")
        )
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for address, count in times.items():
        function, mnemonic, operands = code.get(int(address, 16), ("", "", ""))
        own = counts[function]
        own["instructions"] += count
        if re.match(r"v?(ld|pop)", mnemonic):
            own["loads"] += count
            own["words loaded"] += count * words_moved(mnemonic, operands)
        own["stores"] += count * bool(re.match(r"v?(st|push)", mnemonic))
        own["branches"] += count * bool(BRANCH.fullmatch(mnemonic))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "--cpu", default="cortex-m4", choices=[c for c in boards.BOARDS if "cortex" in c]
    )
    parser.add_argument("--compiler", default="gcc", help="or a clang")
    parser.add_argument("--level", default="-O2", help="such as --level=-Os")
    parser.add_argument("--snugfit", type=Path, default=BUILT, help="the command to measure")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [arguments.snugfit.resolve(), "compile", arguments.model.resolve(), "-o", "net.c"]
        boards.call([*command, f"--cpu={arguments.cpu}"], folder)
        boards.write_random_inputs(folder)
        boards.build(arguments.cpu, folder, compiler=arguments.compiler, level=arguments.level)
        symbols = boards.call(["arm-none-eabi-nm", "net.o"], folder)
        counts = tally(boards.emulator_of(arguments.cpu, 0), folder / "board", folder)
    own = {name: counts[name] for name in re.findall(r" [tT] (\w+)", symbols)}
    own["all"] = sum(own.values(), Counter())
    print_header(
        f"{arguments.model.name} on {arguments.cpu}, without the C library", ["function", *COLUMNS]
    )
    for name, count in sorted(own.items(), key=lambda item: -item[1]["instructions"]):
        if 1000 * count["instructions"] > own["all"]["instructions"]:
            print_row([name, *(f"{count[column]:,}" for column in COLUMNS)])


if __name__ == "__main__":
    main()
