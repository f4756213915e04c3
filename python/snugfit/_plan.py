"""Plans for models: making, reading, writing and checking them."""

from __future__ import annotations

import base64
import contextlib
import html
import os
import tempfile
import threading
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from . import _structs as c
from . import _values as values
from ._calls import Handle, Watch, save, written
from ._errors import InputError, NoFitError, decode
from ._graph import Graph
from ._library import lib
from ._models import File, Model, bytes_of, is_path, prepare
from ._options import CompileOptions, ModelOptions, ReadOptions, c_options
from ._records import Arena, Block, Buffer, Memory, Step, Tiling, Timing, read_all, reader
from ._values import StrPath

if TYPE_CHECKING:
    from typing_extensions import Unpack


def summary_html(summary: str) -> str:
    return f"<pre>{html.escape(summary)}</pre>"


class Plan:
    """A checked plan, from `plan` or `check`.

    `size` is what the runtime needs for tensors, and what a capacity is compared with; with a
    `cpu`, that is `arena.total`. No plan that the options allow is below `lower_bound`. `peak` is
    the most bytes live at once. A compiled model also has `state_bytes`, and an estimate of its
    `instructions`.
    """

    def __init__(self, handle: Handle, model: Handle, seconds: float | None = None) -> None:
        self._handle, self._model = handle, model
        self._seconds, self._advising = seconds, threading.Lock()
        self._info = info = lib.snug_plan_get_info(handle).contents
        self.size: int = info.needed
        self.lower_bound: int = info.lower_bound
        self.peak: int = info.peak
        self.rerun_count: int = info.rerun_count
        self.flops: float = info.flops
        self.added_flops: float = info.added_flops
        self.state_bytes: int = info.state_bytes
        self.instructions: float = info.instructions
        timing, tiling = lib.snug_plan_get_timing(handle), lib.snug_model_get_tiling_info(model)
        self.timing: Timing | None = reader(Timing)(timing) if timing else None
        self.tiling: Tiling | None = reader(Tiling)(tiling) if tiling else None
        arena = lib.snug_plan_get_arena(handle)
        self.arena: Arena | None = reader(Arena)(arena) if arena else None

    @property
    def is_optimal(self) -> bool:
        return self.size == self.lower_bound

    @cached_property
    def memories(self) -> tuple[Memory, ...]:
        return read_all(Memory, lib.snug_plan_get_memory, self._handle, self._info.memory_count)

    @cached_property
    def buffers(self) -> tuple[Buffer, ...]:
        return read_all(Buffer, lib.snug_plan_get_buffer, self._handle, self._info.buffer_count)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        return read_all(Step, lib.snug_plan_get_step, self._handle, self._info.step_count)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        return read_all(Block, lib.snug_plan_get_block, self._handle, self._info.block_count)

    @cached_property
    def summary(self) -> str:
        """The screen of text that the command prints."""
        return decode(self.to_bytes("summary"))

    def to_bytes(self, output: str = "model") -> bytes:
        """The model with the plan in it, or another of the files that `save` writes."""
        if output in ("summary", "report"):
            self._advise()
        return written(lib.snug_model_write, self._model, self._handle, output=output)

    def save(self, *paths: StrPath) -> None:
        """Writes files, each as its extension says. If one fails, none is changed."""
        if any(values.path(path).lower().endswith(b".html") for path in paths):
            self._advise()
        save(lib.snug_model_save, self._model, self._handle, paths=paths)

    def _advise(self) -> None:
        """The summary's advice takes more searches, so it waits until someone reads it."""
        settings, watch = c_options({"seconds": self._seconds} if self._seconds else {})
        with self._advising:
            watch.call(lib.snug_model_advise, self._model, self._handle, settings)

    def __repr__(self) -> str:
        return f"<snugfit.Plan size={self.size} lower_bound={self.lower_bound} peak={self.peak}>"

    def __str__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        try:
            drawn = self.to_bytes("picture")
        except InputError:  # A plan for live bytes has no addresses to draw.
            return summary_html(self.summary)
        # As an image, the picture's styles stay out of the notebook's.
        source = "data:image/svg+xml;base64," + base64.b64encode(drawn).decode()
        picture = f'<img src="{source}" alt="Buffers by time and address" style="max-width:100%">'
        return picture + summary_html(self.summary)


def plan(model: Model, **options: Unpack[ModelOptions]) -> Plan:
    """Finds the order, sharing and offsets that give a model's tensors the smallest arena.

    `model` is a path, a file's bytes, a graph file as a dict, or a Graph; or a list of models that
    take turns in one arena. With a `capacity` the search stops at the first plan that fits, and
    raises NoFitError if there is none.
    """
    return _search(*prepare("plan", model, options), options.get("seconds"))


def _search(model: Handle, settings: Any, watch: Watch, seconds: float | None) -> Plan:
    handle = Handle("plan", model)
    try:
        watch.call(lib.snug_model_plan, model, settings, handle.out)
    except NoFitError as no_fit:
        no_fit.best = Plan(handle, model, seconds) if handle else None
        raise
    return Plan(handle, model, seconds)


def compile(
    model: File,
    path: StrPath,
    *,
    self_test: bool = False,
    feed_rows: bool = False,
    int8_inputs: bool = False,
    whole_tensors: bool = False,
    loss: Literal["mse", "cross-softmax", "cross-sigmoid"] | None = None,
    learning_rate: float | None = None,
    parts: int | None = None,
    **options: Unpack[CompileOptions],
) -> Plan:
    """Writes a .tflite, ONNX or NNTrainer model as C: `path`, which ends in .c, and its header.

    With `self_test` it also writes NAME_test.c. If there is no fit, or no kernel for an operator,
    nothing is written.
    """
    source = Path(os.fsdecode(values.path(path)))
    if source.suffix != ".c":
        raise InputError(f"{source}: a compiled model's file ends in .c")
    if learning_rate == 0:
        raise InputError("learning_rate must be above 0")
    extra_work = options.pop("extra_work", None)
    loaded, settings, watch = prepare("compile", model, options, CompileOptions)
    compiled = Handle("model", loaded)
    how = c.Compiling(
        name=os.fsencode(source.stem),
        feeds_rows=feed_rows,
        keeps_tensors_whole=whole_tensors,
        extra_work=-1 if extra_work is None else values.real(extra_work, "extra_work"),
        takes_int8_inputs=int8_inputs,
        loss=values.member(loss, "loss", "loss"),
        learning_rate=values.real(learning_rate or 0, "learning_rate", 1e6),
        parts=0 if parts is None else values.integer(parts, "parts", 1, 2**30),
    )
    watch.call(lib.snug_model_compile, loaded, how, settings, compiled.out)
    result = _search(compiled, settings, watch, options.get("seconds"))
    extensions = [".c", ".h"] + ["_test.c"] * self_test
    result.save(*(source.with_name(source.stem + extension) for extension in extensions))
    return result


@contextlib.contextmanager
def on_disk(file: Any, what: str, model: Handle) -> Iterator[bytes | None]:
    """The library checks only files. One that the caller names may not be replaced by an output."""
    if is_path(file):
        model.sources[what] = os.path.realpath(file)
    if file is None or is_path(file):
        yield None if file is None else values.path(file)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, what)
        path.write_bytes(bytes_of(file, what))
        yield values.path(path)


def check(model: Model, plan: File | Plan | None = None, **options: Unpack[ModelOptions]) -> Plan:
    """Replays anyone's plan, or else the one that the model carries, and returns it.

    FaultError names the step, the tensor and the bytes of the first fault.
    """
    loaded, settings, watch = prepare("check", model, options)
    handle = Handle("plan", loaded)
    with on_disk(plan.to_bytes("plan") if isinstance(plan, Plan) else plan, "plan", loaded) as path:
        watch.call(lib.snug_model_check, loaded, path, settings, handle.out)
    return Plan(handle, loaded)


def read_graph(model: File, **options: Unpack[ReadOptions]) -> Graph:
    """A model's tensors and operators, to look at. The graph is frozen."""
    graph = Graph(os.fsdecode(model) if isinstance(model, str | os.PathLike) else "graph")
    graph._borrow(prepare("read_graph", model, options, ReadOptions)[0])
    return graph


def convert(model: Model, *paths: StrPath, **options: Unpack[ModelOptions]) -> None:
    """Writes a model's tensors and operators as a graph file (.json), without planning it."""
    loaded = prepare("convert", model, {**options, "skip_weights": not options.get("tile")})[0]
    save(lib.snug_model_save, loaded, None, paths=paths)
