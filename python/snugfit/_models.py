"""From what a caller gives, to a model and the options to plan it with."""

import ctypes
import json
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

from . import _structs as c
from . import _values as values
from ._calls import Handle, Watch
from ._errors import InputError
from ._graph import Graph
from ._library import lib
from ._options import ModelOptions, alignment_of, c_options, given, joined

# A file's path, its bytes, or its JSON as a dict.
File = values.StrPath | bytes | bytearray | memoryview | Mapping[str, Any]
Model = File | Graph | list[File | Graph] | tuple[File | Graph, ...]

_COMPANIONS = {"train": ("batch", "optimizer", "freeze"), "tile": ("extra_work", "extra_size")}
_TILING_SHARE = 0.75  # Of `seconds`; the rest is for the plan.
_FOR_FILES = "kind dims shapes computation only allocate_constants separate_outputs keep_transfers"


def is_path(file: object) -> bool:
    return isinstance(file, str | os.PathLike)


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise InputError(f"JSON cannot hold {value!r}")
    return value.tolist()


def bytes_of(file: Any, what: str) -> bytes:
    if isinstance(file, Mapping):
        return json.dumps(dict(file), default=_plain).encode()
    if not isinstance(file, bytes | bytearray | memoryview):
        raise TypeError(f"the {what} must be a path, bytes or a dict, not {type(file).__name__}")
    return bytes(file)


def _read(kind: str, file: Any, extra: Any) -> Handle:
    handle = Handle(kind)
    if is_path(file):
        Watch().call(getattr(lib, f"snug_{kind}_load"), values.path(file), extra, handle.out)
    else:
        data, read = bytes_of(file, kind), getattr(lib, f"snug_{kind}_read")
        Watch().call(read, data, len(data), kind.encode(), extra, handle.out)
    return handle


def _training(options: Mapping[str, Any]) -> Any:
    if not options.get("train"):
        return None
    frozen = values.c_array(ctypes.c_char_p, values.strings(options.get("freeze", ()), "freeze"))
    training = c.TrainOptions(
        batch=values.integer(options["batch"], "batch", 1, 2**30) if "batch" in options else 0,
        optimizer=values.member(options.get("optimizer"), "optimizer", "optimizer"),
        frozen=frozen,
        frozen_count=len(frozen),
        alignment=alignment_of(options),
    )
    return ctypes.pointer(training)


def _shape(tensor: str, shape: Any) -> Any:
    dims = values.c_array(ctypes.c_int64, (values.integer(n, f"shapes[{tensor!r}]") for n in shape))
    return c.Shape(tensor=values.text(tensor, "a name in shapes"), dims=dims, rank=len(dims))


def _load_options(options: Mapping[str, Any]) -> Any:
    dimensions = [
        c.Dimension(name=values.text(name, "a name"), value=values.integer(n, f"dims[{name!r}]"))
        for name, n in dict(options.get("dims", {})).items()
    ]
    shapes = [_shape(*entry) for entry in dict(options.get("shapes", {})).items()]
    return c.LoadOptions(
        kind=values.optional_text(options.get("kind"), "kind"),
        computation=values.optional_text(options.get("computation"), "computation"),
        only=joined(options, "only"),
        allocate_constants=bool(options.get("allocate_constants")),
        keep_transfers=bool(options.get("keep_transfers")),
        separate_outputs=bool(options.get("separate_outputs")),
        train=_training(options),
        dimensions=values.c_array(c.Dimension, dimensions),
        dimension_count=len(dimensions),
        shapes=values.c_array(c.Shape, shapes),
        shape_count=len(shapes),
        skip_weights=bool(options.get("skip_weights")),
        kernels=values.optional_text(options.get("kernels"), "kernels"),
    )


def _join(models: Sequence[File | Graph], options: Mapping[str, Any]) -> Handle:
    parts = [_load(model, {**options, "shared": None}) for model in models]
    pointers = values.c_array(ctypes.c_void_p, (part.pointer for part in parts))
    shared = values.c_array(ctypes.c_char_p, values.strings(options.get("shared", ()), "shared"))
    joined = Handle("model")
    Watch().call(lib.snug_model_join, pointers, len(parts), shared, len(shared), joined.out)
    return joined


def _load(model: Model, options: Mapping[str, Any]) -> Handle:
    if isinstance(model, list | tuple):
        return _join(model, options)
    if options.get("shared"):
        raise InputError("shared goes with a list of models")
    if not isinstance(model, Graph):
        return _read("model", model, _load_options(options))
    for name in _FOR_FILES.split():
        if options.get(name):
            raise InputError(f"{name} is for reading a file, so a Graph takes none")
    return model._model(_training(options))


def prepare(
    function: str, model: Model, keywords: Mapping[str, Any], known: Any = ModelOptions
) -> tuple[Handle, Any, Watch]:
    """The model, tiled if that was asked for, with its snug_options and their watch."""
    options = given(function, keywords, known)
    for leader, companions in _COMPANIONS.items():
        for name in companions:
            if name in options and not options.get(leader):
                raise InputError(f"{name} goes with {leader}=True")
    if options.get("train") and function != "compile":
        options["skip_weights"] = True  # The step is only a graph.
    settings, watch = c_options(options)
    if "picker" in options and "target" not in options:
        raise InputError("picker goes with a target")
    if "target" in options:
        settings.target_handle = _read("target", options["target"], None)
        settings.target = settings.target_handle.pointer
    handle = _load(model, options)
    if options.get("tile"):
        limits = {n: values.real(options.get(n, 10), n, 1e6) for n in _COMPANIONS["tile"]}
        whole, handle = handle, Handle("model", handle)
        seconds, started = settings.seconds, time.monotonic()
        settings.seconds *= _TILING_SHARE
        watch.call(lib.snug_model_tile, whole, c.Tiling(**limits), settings, handle.out)
        settings.seconds = max(seconds - (time.monotonic() - started), seconds / 1e6)
    # The library guards a model's own file, but not a target's, and a device's model has none.
    others = {"target": options.get("target"), "input": model if function == "shard" else None}
    for what, file in others.items():
        if isinstance(file, str | os.PathLike):
            handle.sources[what] = os.path.realpath(file)
    return handle, settings, watch
