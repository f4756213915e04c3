"""Builds a compiled model `net` for a processor, and runs it on QEMU.

QEMU's clock advances by a fixed time at each instruction, so a board's timer counts them.
"""

import math
import random
import re
import shutil
import subprocess
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

FOLDER = Path(__file__).resolve().parent / "board"
MAIN = FOLDER / "main.c"
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
QUIET = "-display none -serial none -monitor none -nic none -semihosting -kernel board"


@dataclass(frozen=True)
class Board:
    prefix: str  # Of GCC and its tools.
    flags: str
    linking: str
    emulator: str
    clock: int  # The address of a counter.

    def is_here(self) -> bool:
        return all(map(shutil.which, [self.prefix + "gcc", self.emulator.split()[0]]))


def _arm(flags: str, machine: str, memory: int, clock: int) -> Board:
    linking = f"--specs=rdimon.specs -Wl,--section-start=.vectors=0,-Ttext-segment={memory:#x}"
    emulator = f"qemu-system-arm -machine {machine}"
    return Board("arm-none-eabi-", f"-mthumb {flags}", linking, emulator, clock)


def _mps2(flags: str) -> Board:
    """Its Cortex-M4 also runs what is built for the smaller cores."""
    return _arm(flags, "mps2-an386", 0x21000000, 0x40028018)


def _risc_v(flags: str) -> Board:
    places = {"flash": 0x80000000, "ram": 0x81000000, "flash_size": 1 << 24, "ram_size": 1 << 24}
    linking = "--oslib=semihost --crt0=hosted -Wl,--defsym=__stack_size=65536"
    linking += "".join(f",--defsym=__{name}={at:#x}" for name, at in places.items())
    emulator = "qemu-system-riscv32 -machine virt -bios none"
    flags = f"--specs=picolibc.specs -mcmodel=medany {flags}"
    return Board("riscv64-unknown-elf-", flags, linking, emulator, 0x200BFF8)


BOARDS = {
    "cortex-m0plus": _mps2("-mcpu=cortex-m0plus"),
    "cortex-m3": _mps2("-mcpu=cortex-m3"),
    "cortex-m4": _mps2("-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard"),
    "cortex-m55": _arm("-mcpu=cortex-m55 -mfloat-abi=hard", "mps3-an547", 0x60000000, 0x49302018),
    "rv32": _risc_v("-march=rv32imac -mabi=ilp32"),
    "esp32p4": _risc_v("-march=rv32imafc -mabi=ilp32f"),
}


@dataclass(frozen=True)
class Run:
    stack: int
    flash: int
    instructions: int  # Of the first run.
    of_calls: dict[int, int]


def call(command: Sequence[object], folder: Path) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=900)
    if done.returncode:
        raise RuntimeError(f"{words[0]} ended with {done.returncode}: {done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def _with_timed_calls(source: str, board: Board) -> str:
    numbers, now = count(), f"*(volatile uint32_t *){board.clock:#x}"

    def timed(found: re.Match[str]) -> str:
        ticks = f"ticks_of_call[{next(numbers)}]"
        return f"{{ uint32_t start = {now}; {found[1]} {ticks} += {now} - start; }}"

    declared = source.replace(
        "#include <string.h>", "#include <string.h>\nextern uint32_t ticks_of_call[];", 1
    )
    return re.sub(r"\{ (\w+\(&op\d+.*\);) \}", timed, declared)


def _compiler(board: Board, name: str, folder: Path) -> list[str]:
    if name == "gcc":
        return [board.prefix + "gcc", *board.flags.split()]
    library = Path(call([board.prefix + "gcc", "-print-file-name=libc.a"], folder).strip())
    root = f"--sysroot={library.parents[1]}"
    return [
        name,
        "--target=arm-none-eabi",
        "-fshort-enums",
        "-munaligned-access",
        root,
        *board.flags.split(),
    ]


def build(
    cpu: str,
    folder: Path,
    *,
    runs: int = 1,
    compiler: str = "gcc",
    level: str = "-O2",
    times_calls: bool = False,
) -> None:
    """Makes `board` of net.c. Another compiler than GCC builds only that file, and only for Arm."""
    board, source = BOARDS[cpu], folder / "net.c"
    if times_calls:
        source = folder / "timed.c"
        source.write_text(_with_timed_calls((folder / "net.c").read_text(), board))
    call([*_compiler(board, compiler, folder), *STRICT, level, "-c", source, "-o", "net.o"], folder)
    entry = "net_run_rows" if "net_run_rows" in (folder / "net.h").read_text() else "net_run"
    defines = [f"-DRUNS={runs}", f"-DCLOCK={board.clock:#x}", "-I.", f"-Wl,--wrap={entry}"]
    defines += [f"-DREAL_RUN=__real_{entry}", f"-DWRAPPED_RUN=__wrap_{entry}"]
    files = ["net.o", MAIN, FOLDER / "board.c", *board.linking.split(), "-lm", "-o", "board"]
    call([*_compiler(board, "gcc", folder), *STRICT, "-O2", *defines, *files], folder)


def write_random_inputs(folder: Path) -> None:
    """Floats lie between -1 and 1, and give any other type bytes that vary."""
    chance, header = random.Random(0), (folder / "net.h").read_text()
    shapes = re.findall(r"input \d+: .*\[([\d,]*)\]", header)
    words = sum(2 * math.prod(int(n) for n in shape.split(",") if n) for shape in shapes)
    if re.search(r"input \d+: .*float32\[", header):
        data = array("f", (chance.uniform(-1, 1) for _ in range(words))).tobytes()
    else:
        data = chance.randbytes(4 * words)
    (folder / "in.bin").write_bytes(data)


def emulator_of(cpu: str, shift: int) -> list[str]:
    return [*BOARDS[cpu].emulator.split(), "-icount", f"shift={shift},sleep=off", *QUIET.split()]


def run(cpu: str, folder: Path, shift: int = 2) -> Run:
    """Reads in.bin and writes out.bin. An instruction takes 2**shift nanoseconds: more gives finer
    counts, whose 32 bits wrap sooner."""
    board = BOARDS[cpu]
    said = call(emulator_of(cpu, shift), folder)
    known = re.search(r"(\d+) instructions take (\d+)", said)
    per_tick = int(known[1]) / int(known[2]) if known else 0
    runs = [tuple(map(int, found)) for found in re.findall(r"stack (\d+) ticks (\d+)", said)]
    calls = re.findall(r"call (\d+) ticks (\d+)", said)
    text, data = call([board.prefix + "size", "net.o"], folder).splitlines()[1].split()[:2]
    return Run(
        stack=max((stack for stack, _ in runs), default=0),
        flash=int(text) + int(data),
        instructions=round(runs[0][1] * per_tick) if runs else 0,
        of_calls={int(number): round(int(ticks) * per_tick) for number, ticks in calls},
    )
