"""Times snugfit.pack against the bare C call, on the same generated buffers."""

import argparse
import ctypes
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import snugfit
from instances import program_like
from measure import print_header, print_row
from snugfit import _structs
from snugfit._library import lib


def bare_call(columns: list[Any], effort: int) -> Callable[[], int]:
    """snug_pack with its arguments made beforehand, on this thread and with no callback."""
    lower, upper, size = (np.ctypeslib.as_ctypes(column) for column in columns)
    buffers = _structs.Buffers(count=len(size), lower=lower, upper=upper, size=size)
    unset = _structs.UNSET
    options = _structs.Options(capacity=unset, reserve=unset, alignment=1, effort=effort)
    offsets, packing = (ctypes.c_uint64 * len(size))(), _structs.Packing()

    def run() -> int:
        if status := lib.snug_pack(buffers, options, offsets, packing, None):
            raise SystemExit(f"snug_pack failed with status {status}")
        return int(packing.size)

    return run


def package_call(columns: list[Any], effort: int) -> int:
    lower, upper, size = columns
    return snugfit.pack(lower, upper, size, effort=effort).size


def least_times(calls: list[Callable[[], int]], runs: int) -> list[float]:
    """The calls take turns, so that a busy spell falls on all of them."""
    times: list[list[float]] = [[] for _ in calls]
    sizes = set()
    for _ in range(runs):
        for call, taken in zip(calls, times, strict=True):
            started = time.process_time()
            sizes.add(call())
            taken.append(time.process_time() - started)
    if len(sizes) > 1:
        raise SystemExit(f"the calls disagree on the size: {sizes}")
    return [min(taken) for taken in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--buffers", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    lists = [list(column) for column in zip(*program_like(arguments.buffers), strict=True)]
    arrays = [np.array(c, kind) for c, kind in zip(lists, ("i8", "i8", "u8"), strict=True)]
    print_header(f"{arguments.buffers:,} buffers, CPU seconds", ["effort", "C", "arrays", "lists"])
    for effort in (0, 5):
        wrapped = [partial(package_call, columns, effort) for columns in (arrays, lists)]
        bare, *others = least_times([bare_call(arrays, effort), *wrapped], arguments.runs)
        print_row([effort, f"{bare:.2f}", *(f"{t:.2f} ({t / bare - 1:+.1%})" for t in others)])


if __name__ == "__main__":
    main()
