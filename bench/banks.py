"""Where a compiled model's loads and stores fall, if a part of its RAM is fast.

    python bench/banks.py build/snugfit MODEL... [--share 0.25]

The share is of the arena with whole tensors. The chip is examples/firmware/chip.json. The kernels
run here, on their plain C path, and GCC's instrumentation counts the bytes of each access, but for
the stack's and those of the C library.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

from boards import FOLDER, call

CHIP = FOLDER.parents[1] / "examples" / "firmware" / "chip.json"
UNUSED_HOOKS = [
    f"-Wl,--defsym=__tsan_{name}=ignore" for name in ("init", "func_entry", "func_exit")
]


def measure(command: Path, model: Path, share: float, folder: Path) -> str:
    compiling = [command, "compile", model, "-o", "net.c", "--json"]
    whole = json.loads(call([*compiling, "--whole-tensors"], folder))["compiled"]["arena_bytes"]
    chip = json.loads(CHIP.read_text())
    chip["memories"][1]["capacity"] = int(whole * share)
    (folder / "chip.json").write_text(json.dumps(chip))
    call([*compiling, "--target", "chip.json"], folder)
    sizes = ",".join(re.findall(r"#define (NET_BANK_\d+_BYTES)", (folder / "net.h").read_text()))
    (folder / "ignore.c").write_text("void ignore(void) {}\n")
    call(["gcc", "-O2", "-fno-tree-vectorize", "-fsanitize=thread", "-c", "net.c"], folder)
    sources = [FOLDER / "count_accesses.c", "ignore.c", "net.o", "-lm"]
    call(
        ["gcc", "-O2", "-I.", f"-DBANK_SIZES={sizes}", *sources, *UNUSED_HOOKS, "-o", "count"],
        folder,
    )
    slow, fast, flash = counts = [int(line) for line in call(["./count"], folder).split()]
    total = sum(counts)
    return (
        f"{model.name}: {int(whole * share):,} of {whole:,} bytes are fast. Of {total:,} bytes "
        f"accessed: fast {fast / total:.1%}, slow {slow / total:.1%}, flash {flash / total:.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--share", type=float, default=0.25)
    given = parser.parse_args()
    for model in given.models:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(given.command.resolve(), model.resolve(), given.share, Path(folder)))


if __name__ == "__main__":
    main()
