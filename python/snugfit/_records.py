"""The parts of a result. They are copies, so they outlive it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

from . import _structs as c
from ._errors import decode

_Record = TypeVar("_Record")
# Buffers by number. None is an operand that is absent, empty or outside the arena.
Operands = tuple[int | None, ...]


@dataclass(frozen=True, slots=True)
class Memory:
    name: str
    size: int
    lower_bound: int


@dataclass(frozen=True, slots=True)
class Buffer:
    """One stay of a tensor in one memory, over the steps [lower, upper)."""

    name: str
    tensor: int | None
    memory: int
    offset: int
    size: int
    lower: int
    upper: int
    in_support: bool
    is_copy: bool


@dataclass(frozen=True, slots=True)
class Step:
    """Steps are numbered depth first; `end` is the next that is not inside this one."""

    kind: Literal["op", "copy", "wait"]
    op: int | None
    reads: Operands
    writes: Operands
    scratch: Operands
    end: int
    first_block: int | None
    block_count: int
    is_rerun: bool


@dataclass(frozen=True, slots=True)
class Block:
    """The steps [first_step, end_step) of one region at one call."""

    first_step: int
    end_step: int
    inputs: Operands
    outputs: Operands


@dataclass(frozen=True, slots=True)
class Timing:
    """By a target's simulated clock. The last four are seconds to compare with."""

    seconds: float
    stalled_seconds: float
    copy_count: int
    copied_bytes: int
    lower_bound: float
    at_home: float
    xla: float
    given_order: float


@dataclass(frozen=True, slots=True)
class Arena:
    """The least arena with which TFLite Micro sets up and runs on one processor.

    `total` is `head` and `tail`, or `setup` if that is more. It leaves out what `unknown` names.
    """

    cpu: str
    kernels: str
    total: int
    head: int
    tail: int
    setup: int
    unknown: str | None


@dataclass(frozen=True, slots=True)
class Tiling:
    """What tiling changed. Work is instructions for a .tflite, and else multiply-accumulates."""

    ops_before: int
    ops_after: int
    tiled_ops: int
    needed_before: int
    added_overhead: int
    work_before: int
    work_after: int
    file_bytes_before: int
    file_bytes_after: int


@dataclass(frozen=True, slots=True)
class Conversion:
    """A change of layout. `bytes` and `seconds` are for each device and each run."""

    kind: str
    op: int | None
    tensor: int | None
    mesh_axis: int
    bytes: int
    seconds: float
    runs: float


def _number(value: int) -> int | None:
    return None if value == c.NONE else value


def _operands(listed: Any) -> Operands:
    return tuple(map(_number, listed.at[: listed.count]))


def reader(record: type[_Record]) -> Callable[[Any], _Record]:
    """Copies the struct behind a pointer into a record whose fields have the same names."""
    by_type: dict[Any, Callable[[Any], Any]] = {
        int | None: _number,
        Operands: _operands,
        str: decode,
        str | None: lambda text: text and decode(text),
    }
    by_name: dict[str, Callable[[Any], Any]] = {
        "name": lambda name: decode(name or b""),
        "kind": c.ENUMS["step_kind" if record is Step else "conversion_kind"].__getitem__,
    }
    described: Any = record
    columns = [(f.name, by_name.get(f.name) or by_type.get(f.type)) for f in fields(described)]

    def read(pointer: Any) -> _Record:
        struct = pointer.contents
        return record(*(to(getattr(struct, n)) if to else getattr(struct, n) for n, to in columns))

    return read


def read_all(record: type[_Record], get: Any, handle: object, count: int) -> tuple[_Record, ...]:
    read = reader(record)
    return tuple(read(get(handle, i)) for i in range(count))
