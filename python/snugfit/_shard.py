"""Sharding: instances in the IOPDDL format, and models on a mesh of devices."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _structs as c
from . import _values as values
from ._calls import Handle, call, save, written
from ._errors import InputError, NoFitError, decode
from ._graph import Graph
from ._library import lib
from ._models import File, prepare
from ._options import ModelOptions, SearchOptions
from ._plan import Plan, on_disk, summary_html
from ._records import Conversion, read_all
from ._values import StrPath

if TYPE_CHECKING:
    from typing_extensions import Unpack

# For each mesh axis: the dimension that is split, or one of the two words.
Layout = tuple[int | Literal["broadcast", "partial"], ...]


class _Result:
    def __init__(self, write: Any, *handles: Handle) -> None:
        self._write, self._handles = write, handles

    @cached_property
    def summary(self) -> str:
        """The screen of text that the command prints."""
        return decode(written(self._write, *self._handles, output="summary"))

    def to_bytes(self, output: str = "plan") -> bytes:
        """The file that `save` writes; or "json", the summary for programs."""
        return written(self._write, *self._handles, output=output)

    def __str__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return summary_html(self.summary)


class Answer(_Result):
    """A strategy for each node of an instance."""

    def __init__(self, handle: Handle) -> None:
        super().__init__(lib.snug_answer_write, handle)
        count = ctypes.c_size_t()
        strategies = lib.snug_answer_get_strategies(handle, count)
        choice = lib.snug_answer_get_choice(handle).contents
        self.strategies: list[int] = strategies[: count.value]
        self.cost: int = choice.cost.high << 64 | choice.cost.low
        self.lower_bound: int = choice.lower_bound.high << 64 | choice.lower_bound.low
        self.peak: int = choice.peak
        self.peak_time: int = choice.peak_time

    @property
    def is_optimal(self) -> bool:
        return self.cost == self.lower_bound

    def save(self, *paths: StrPath) -> None:
        """Writes the answer file."""
        save(lib.snug_answer_save, *self._handles, paths=paths)

    def __repr__(self) -> str:
        return f"<snugfit.Answer cost={self.cost} lower_bound={self.lower_bound} peak={self.peak}>"


class Sharding(_Result):
    """A model split over a mesh. `plan` is what every device runs; the times are simulated."""

    def __init__(self, handle: Handle, model: Handle, devices: tuple[int, ...]) -> None:
        super().__init__(lib.snug_sharded_write, model, handle)
        info = lib.snug_sharded_get_info(handle).contents
        device = Handle("model", handle)
        call(lib.snug_model_of_graph, info.graph, b"device", device.out)
        self._handle = handle
        self.devices = devices
        self.plan = Plan(Handle(None, handle, info.plan), device)
        self.seconds: float = info.seconds
        self.conversion_seconds: float = info.conversion_seconds
        self.rerun_seconds: float = info.rerun_seconds
        self.with_any_memory: float = info.with_any_memory
        self.on_one_device: float = info.on_one_device
        self.conversions: tuple[Conversion, ...] = read_all(
            Conversion, lib.snug_sharded_get_conversion, handle, info.conversion_count
        )

    @cached_property
    def layouts(self) -> tuple[Layout, ...]:
        """Of each tensor in the device's graph."""
        words: dict[int, Any] = {c.BROADCAST: "broadcast", c.PARTIAL: "partial"}
        pointers = (lib.snug_sharded_get_layout(self._handle, i) for i in itertools.count())
        return tuple(
            tuple(words.get(entry, entry) for entry in layout[: len(self.devices)])
            for layout in itertools.takewhile(bool, pointers)
        )

    def save(
        self,
        *paths: StrPath,
        device_graph: StrPath | None = None,
        device_plan: StrPath | None = None,
    ) -> None:
        """Writes the sharding (.json or .py), a device's graph and its plan: all or none."""
        extra = [None if one is None else values.path(one) for one in (device_graph, device_plan)]
        save(lib.snug_sharded_save, *self._handles, paths=paths, extra=extra)

    def __repr__(self) -> str:
        return (
            f"<snugfit.Sharding devices={self.devices} size={self.plan.size} "
            f"seconds={self.seconds:.3g}>"
        )


@overload
def shard(model: File, **options: Unpack[SearchOptions]) -> Answer: ...
@overload
def shard(
    model: File | Graph,
    *,
    devices: int | Sequence[int],
    oneflow: bool = False,
    **options: Unpack[ModelOptions],
) -> Sharding: ...
def shard(
    model: File | Graph,
    *,
    devices: int | Sequence[int] | None = None,
    oneflow: bool = False,
    **options: Any,
) -> Answer | Sharding:
    """Splits a model over `devices`, such as 8 or (2, 4), or else solves an IOPDDL instance.

    `capacity` is one device's, or replaces the instance's limit.
    """
    loaded, settings, watch = prepare("shard", model, {**options, "skip_weights": True})
    if devices is None:
        if oneflow or options.get("target") or not lib.snug_model_is_instance(loaded):
            raise InputError("to split a model, say over how many devices: devices=8")
        handle = Handle("answer", loaded)
        watch.call(lib.snug_instance_solve, loaded, settings, handle.out)
        return Answer(handle)
    axes = devices if isinstance(devices, Sequence) and not isinstance(devices, str) else [devices]
    sizes = tuple(values.integer(size, "devices", 1, c.NONE) for size in axes)
    mesh = c.Mesh(
        sizes=values.c_array(ctypes.c_uint32, sizes), axis_count=len(sizes), as_oneflow=oneflow
    )
    handle = Handle("sharded", loaded)
    try:
        watch.call(lib.snug_model_shard, loaded, mesh, settings, handle.out)
    except NoFitError as no_fit:
        no_fit.best = Sharding(handle, loaded, sizes) if handle else None
        raise
    return Sharding(handle, loaded, sizes)


def check_answer(
    instance: File,
    answer: File | Answer,
    *,
    capacity: values.Bytes | None = None,
    reserve: values.Bytes | None = None,
) -> Answer:
    """Checks anyone's answer to an instance, with the cost and the peak that it claims."""
    limits = {"capacity": capacity, "reserve": reserve}
    loaded, settings, watch = prepare("check_answer", instance, limits, SearchOptions)
    handle = Handle("answer", loaded)
    file = answer.to_bytes() if isinstance(answer, Answer) else answer
    with on_disk(file, "answer", loaded) as path:
        watch.call(lib.snug_instance_check, loaded, path, settings, handle.out)
    return Answer(handle)
