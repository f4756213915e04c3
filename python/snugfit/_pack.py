"""Offsets for bare buffer lifetimes."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _structs as c
from . import _values as values
from ._errors import InputError, NoFitError
from ._library import lib
from ._options import SearchOptions, c_options, given
from ._values import SMALLEST, Bytes, Integers, index, integer

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Gap(NamedTuple):
    """Over the times [lower, upper), `buffer` holds only its own bytes [begin, end)."""

    buffer: int
    lower: int
    upper: int
    begin: int = 0
    end: int = 0


class Tie(NamedTuple):
    """`buffer` lies exactly `distance` bytes above `anchor`, and may overlap it."""

    buffer: int
    anchor: int
    distance: int = 0


@dataclass(frozen=True, eq=False)
class Packing:
    """`offsets` is a NumPy array of int64 if the sizes were an array, and else a list.

    With `max_arena`, `arenas` is a list of the arena that each offset is in, and `size` their sum.
    """

    offsets: Any = field(repr=False)
    size: int
    lower_bound: int
    peak: int
    peak_time: int
    arenas: list[int] | None = field(default=None, repr=False)

    @property
    def is_optimal(self) -> bool:
        return self.size == self.lower_bound


def _c_gap(gap: Gap) -> Any:
    return c.Gap(
        buffer=index(gap.buffer, "a gap's buffer"),
        lower=integer(gap.lower, "a gap's lower", SMALLEST),
        upper=integer(gap.upper, "a gap's upper", SMALLEST),
        begin=integer(gap.begin, "a gap's begin"),
        end=integer(gap.end, "a gap's end"),
    )


def _c_tie(tie: Tie) -> Any:
    return c.Tie(
        buffer=index(tie.buffer, "a tie's buffer"),
        anchor=index(tie.anchor, "a tie's anchor"),
        distance=integer(tie.distance, "a tie's distance", SMALLEST),
    )


def _is_column(alignment: Any) -> bool:
    is_iterable = isinstance(alignment, Iterable) and not isinstance(alignment, str)
    return is_iterable and getattr(alignment, "ndim", 1) > 0


def _of_length(count: int, what: str, column: tuple[Any, int]) -> Any:
    if column[1] != count:
        raise InputError(f"{what} has {column[1]} entries, but lower has {count}")
    return column[0]


def _c_buffers(
    lower: Any, upper: Any, size: Any, gaps: Iterable[Any], ties: Iterable[Any], **optional: Any
) -> Any:
    starts, count = values.column(lower, "lower", signed=True)
    columns = {
        "upper": values.column(upper, "upper", signed=True),
        "size": values.column(size, "size"),
    }
    if _is_column(optional["alignment"]):
        columns["alignment"] = values.column(optional["alignment"], "alignment")
    for name in ("pinned", "hint"):
        if optional.get(name) is not None:
            columns[name] = values.sparse_column(optional[name], name, count)
    if optional["names"] is not None:
        names = values.c_array(ctypes.c_char_p, values.strings(optional["names"], "a name"))
        columns["names"] = names, len(names)
    c_gaps = sorted((_c_gap(Gap(*gap)) for gap in gaps), key=lambda gap: (gap.buffer, gap.lower))
    c_ties = [_c_tie(Tie(*tie)) for tie in ties]
    buffers = c.Buffers(
        count=count,
        lower=starts,
        gaps=values.c_array(c.Gap, c_gaps),
        gap_count=len(c_gaps),
        ties=values.c_array(c.Tie, c_ties),
        tie_count=len(c_ties),
        **{name: _of_length(count, name, column) for name, column in columns.items()},
    )
    # A pointer field does not keep alive the pointer that it was set from, which holds the array.
    buffers.columns = starts, columns
    return buffers


def pack(
    lower: Integers,
    upper: Integers,
    size: Integers,
    *,
    alignment: Bytes | Integers | None = None,
    pinned: Mapping[int, int] | Integers | None = None,
    hint: Mapping[int, int] | Integers | None = None,
    gaps: Iterable[tuple[int, ...]] = (),
    ties: Iterable[tuple[int, ...]] = (),
    names: Iterable[str] | None = None,
    algorithm: str | None = None,
    **options: Unpack[SearchOptions],
) -> Packing:
    """Gives each buffer an offset, so that no two share a byte while both are live.

    Buffer i has size[i] bytes over the times [lower[i], upper[i]). The result is checked.
    Contiguous arrays of 64-bit integers are not copied. Raises NoFitError if `capacity` is missed.
    """
    common = None if _is_column(alignment) else alignment
    settings, watch = c_options(
        given("pack", options, SearchOptions, alignment=common, algorithm=algorithm)
    )
    buffers = _c_buffers(
        lower, upper, size, gaps, ties, alignment=alignment, pinned=pinned, hint=hint, names=names
    )
    offsets, found = (ctypes.c_uint64 * buffers.count)(), c.Packing()
    in_conflict = (ctypes.c_bool * buffers.count)()
    found.in_conflict = in_conflict
    found.arenas = arenas = (ctypes.c_uint32 * buffers.count)() if settings.max_arena else None

    def packing() -> Packing:
        # Signed, since NumPy turns a sum of int64 and uint64 into floats.
        numpy = values.numpy_for(size)
        raw = memoryview(offsets).cast("B") if buffers.count else memoryview(bytearray())
        placed = numpy.frombuffer(raw, numpy.int64) if numpy else raw.cast("q").tolist()
        numbers = None if arenas is None else list(arenas)
        return Packing(placed, found.size, found.lower_bound, found.peak, found.peak_time, numbers)

    try:
        watch.call(lib.snug_pack, buffers, settings, offsets, found)
    except NoFitError as no_fit:
        no_fit.best = packing()
        no_fit.conflict = tuple(itertools.compress(itertools.count(), bytes(in_conflict)))
        raise
    return packing()


def check_packing(
    lower: Integers,
    upper: Integers,
    size: Integers,
    offsets: Integers,
    *,
    alignment: Bytes | Integers | None = None,
    pinned: Mapping[int, int] | Integers | None = None,
    gaps: Iterable[tuple[int, ...]] = (),
    ties: Iterable[tuple[int, ...]] = (),
    names: Iterable[str] | None = None,
    capacity: Bytes | None = None,
    reserve: Bytes | None = None,
) -> None:
    """Checks anyone's offsets. FaultError names the buffers, the time and the bytes."""
    common = None if _is_column(alignment) else alignment
    limits = {"capacity": capacity, "reserve": reserve}
    settings, watch = c_options(given("check_packing", limits, SearchOptions, alignment=common))
    buffers = _c_buffers(
        lower, upper, size, gaps, ties, alignment=alignment, pinned=pinned, names=names
    )
    placed = _of_length(buffers.count, "offsets", values.column(offsets, "offsets"))
    watch.call(lib.snug_check_packing, buffers, placed, settings)
