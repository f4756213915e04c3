"""An operator's flops, by formula, and its workspace, by a trial run."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import fx

from . import _private as private
from ._joint import JointGraph, Operator, tensors_of
from ._private import Symbols

_PER_RANDOM_NUMBER = 50  # Flops that take as long as drawing one.
_workspaces: dict[str, int] = {}


def flops_per_byte(device: torch.device) -> float:
    """A rough ratio of the device's flop rate to its memory bandwidth."""
    return 8 if device.type == "cpu" else 64


def flops_of(op: Operator, symbols: Symbols) -> float:
    def shape(value: Any) -> list[int]:
        return [private.evaluate(size, symbols) or 1 for size in value.shape]

    name = str(op.node.target).split(".")[-2:][0]
    given = [shape(t) for a in op.node.args if isinstance(a, fx.Node) for t in tensors_of(a)]
    made = [shape(tensor) for tensor in tensors_of(op.node)]
    elements = max(map(math.prod, given + made), default=0)
    if name in ("mm", "bmm", "addmm", "baddbmm", "_scaled_mm", "_int_mm"):
        return float(2 * math.prod(made[0]) * given["add" in name][-1])
    if name == "convolution":
        return float(
            2 * math.prod(given[0] if op.node.args[6] else made[0]) * math.prod(given[1][1:])
        )
    if name == "convolution_backward":
        return float(2 * sum(op.node.args[-1][:2]) * math.prod(given[0]) * math.prod(given[2][1:]))
    if "attention" in name and len(given) > 2:
        is_backward = "backward" in name and "flex" not in name
        query, key = given[is_backward:][:2]
        return float((10 if "backward" in name else 4) * math.prod(query) * key[-2])
    return float(elements * (_PER_RANDOM_NUMBER if op.is_random else 1))


def random_state(device: torch.device) -> list[torch.Tensor]:
    others = [] if device.type == "cpu" else [torch.get_device_module(device).get_rng_state(device)]
    return [torch.get_rng_state(), *others]


@contextmanager
def forked_rng(device: torch.device, state: list[torch.Tensor] | None = None) -> Iterator[None]:
    """Draws from `state` or the current state, and restores the current one afterwards."""

    def restore(to: list[torch.Tensor]) -> None:
        torch.set_rng_state(to[0])
        if device.type != "cpu":
            torch.get_device_module(device).set_rng_state(to[1], device)

    present = random_state(device)
    restore(state or present)
    try:
        yield
    finally:
        restore(present)


def _layout_of(value: Any, symbols: Symbols) -> Any:
    if isinstance(value, tuple | list):
        return [_layout_of(item, symbols) for item in value]
    if not torch.is_tensor(value):
        return private.evaluate(value, symbols)
    sizes = [_layout_of(list(part), symbols) for part in (value.shape, value.stride())]
    return {"size": sizes[0], "stride": sizes[1], "dtype": value.dtype, "device": value.device}


def zeros_like(value: Any, symbols: Symbols) -> Any:
    """A real tensor with the layout of a traced one. Zeros are valid indices."""
    if isinstance(value, tuple | list):
        return [zeros_like(item, symbols) for item in value]
    if not torch.is_tensor(value):
        return private.evaluate(value, symbols)
    tensor = torch.empty_strided(**_layout_of(value, symbols))
    tensor.untyped_storage().fill_(0)
    return tensor


def workspace_of(joint: JointGraph, op: Operator, symbols: Symbols) -> int:
    """Its peak bytes, less its results that are used. Each layout is tried once in a process."""
    node, made = op.node, sum(joint.bytes_of(part.meta["val"], symbols) for part in op.makes)
    results = sum(joint.bytes_of(tensor, symbols) for tensor in tensors_of(node))
    if op.has_effects or any("val" not in given.meta for given in node.all_input_nodes):
        return max(results - made, 0)
    layouts = fx.map_arg((node.args, node.kwargs), lambda n: _layout_of(n.meta["val"], symbols))
    key = repr((node.target, layouts, joint.device, torch.get_num_threads()))
    if key not in _workspaces:
        try:
            args, kwargs = fx.map_arg(
                (node.args, node.kwargs), lambda n: zeros_like(n.meta["val"], symbols)
            )
            _workspaces[key] = private.peak_of(lambda: node.target(*args, **kwargs), joint.device)
        except (RuntimeError, TypeError, ValueError):
            # It refuses zeros, as a division of integers does, so allow for a copy of its results.
            _workspaces[key] = 2 * results
    return max(_workspaces[key], results, made) - made
