"""The keyword options that several functions share. docs/python.md describes each."""

import ctypes
import difflib
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from . import _structs as c
from . import _values as values
from ._calls import Progress, Watch
from ._errors import InputError, decode


class _Search(TypedDict, total=False):
    capacity: values.Bytes | None
    reserve: values.Bytes | None
    effort: int | None
    seconds: float | None
    threads: int | None
    progress: Callable[[Progress], object] | None
    without: str | Iterable[str] | None
    dump: str | Iterable[str] | None


class _Scheduling(TypedDict, total=False):
    keep_inputs: bool
    keep_order: bool
    share: Literal["none", "inplace", "overlap"] | None
    cpu: str | None
    recompute: bool
    target: values.StrPath | bytes | Mapping[str, Any] | None
    extra_work: float | None


class _Loading(TypedDict, total=False):
    kind: str | None
    dims: Mapping[str, int] | None
    shapes: Mapping[str, Sequence[int]] | None
    train: bool
    batch: int | None
    optimizer: Literal["sgd", "momentum", "adam"] | None
    freeze: str | Iterable[str] | None


class SearchOptions(_Search, total=False):
    max_arena: values.Bytes | None


class ReadOptions(_Loading, total=False):
    kernels: str | None
    computation: str | None
    only: str | Iterable[str] | None
    allocate_constants: bool
    separate_outputs: bool
    keep_transfers: bool
    skip_weights: bool


class CompileOptions(_Loading, _Scheduling, _Search, total=False):
    pass


class ModelOptions(ReadOptions, _Scheduling, SearchOptions, total=False):
    alignment: values.Bytes | None
    algorithm: str | None
    overwrite_inputs: bool
    live_bytes: bool
    flops_per_byte: float | None
    picker: Literal["cost", "count"] | tuple[Literal["cost", "count"], float, float] | None
    shared: str | Iterable[str] | None
    tile: bool
    extra_size: float | None


def given(function: str, options: Mapping[str, Any], known: Any, **more: Any) -> dict[str, Any]:
    """The options that are not None. Unknown names are refused as Python would refuse them."""
    names = known.__annotations__
    for name in options:
        if name not in names:
            close = difflib.get_close_matches("seconds" if name == "time" else name, names, 1)
            advice = f"; did you mean {close[0]!r}?" if close else ""
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}{advice}")
    return {name: value for name, value in {**options, **more}.items() if value is not None}


def joined(options: Mapping[str, Any], name: str) -> bytes | None:
    return b",".join(values.strings(options[name], name)) if name in options else None


def alignment_of(options: Mapping[str, Any]) -> int:
    return values.byte_count(options.get("alignment", 1), "alignment", 1)


def _tiering(picker: Any) -> Any:
    least = most = -1.0
    if isinstance(picker, tuple | list) and len(picker) == 3:
        least, most = (values.real(limit, "a picker's overlap", 1e9) for limit in picker[1:])
        if least > most:
            raise InputError(f"a picker's least overlap is above its most: {picker!r}")
        picker = picker[0]
    kind = values.member(picker, "picker", "picker")
    return c.Tiering(picker=kind, min_overlap=least, max_overlap=most)


_print_dump = c.DumpFn(lambda _context, line: sys.stderr.write(f"{decode(line)}\n"))


def c_options(options: Mapping[str, Any]) -> tuple[Any, Watch]:
    """A snug_options, and the watch under which to use it."""

    def limit(name: str) -> int:
        return values.byte_count(options[name], name) if name in options else c.UNSET

    if options.get("seconds") == 0:
        raise InputError("seconds must be above 0; for one greedy pass, use effort=0")
    if not callable(options.get("progress", print)):
        raise InputError(f"progress must be a function, not {options['progress']!r}")
    watch = Watch(options.get("progress"))
    return c.Options(
        capacity=limit("capacity"),
        reserve=limit("reserve"),
        alignment=alignment_of(options),
        seconds=values.real(options.get("seconds", 0), "seconds", 1e9),
        effort=values.integer(options.get("effort", 5), "effort", 0, 9),
        threads=values.integer(options.get("threads", 0), "threads", 0, 1024),
        algorithm=values.member(options.get("algorithm"), "algorithm", "algorithm"),
        keep_inputs=bool(options.get("keep_inputs")),
        overwrite_inputs=bool(options.get("overwrite_inputs")),
        progress=watch.callback,
        without=joined(options, "without"),
        dump=joined(options, "dump"),
        on_dump=_print_dump,
        keep_order=bool(options.get("keep_order")),
        share=values.member(options.get("share"), "share", "share"),
        cpu=values.optional_text(options.get("cpu"), "cpu"),
        kernels=values.optional_text(options.get("kernels"), "kernels"),
        tiering=ctypes.pointer(_tiering(options.get("picker"))),
        recompute=bool(options.get("recompute")),
        live_bytes=bool(options.get("live_bytes")),
        flops_per_byte=values.real(options.get("flops_per_byte", 0), "flops_per_byte"),
        max_arena=values.byte_count(options["max_arena"], "max_arena", 1)
        if "max_arena" in options
        else 0,
    ), watch
