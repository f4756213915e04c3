"""Elementwise operators that can write on their first operand, once nothing else needs it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import fx

from ._joint import JointGraph


def _mask_in_place(gradient: torch.Tensor, mask: torch.Tensor, scale: float) -> torch.Tensor:
    return gradient.mul_(mask).mul_(scale)


_ATEN = torch.ops.aten
_FORWARD = "add sub mul div neg relu gelu silu sigmoid tanh exp"
_BACKWARD = "threshold gelu silu sigmoid tanh"
_IN_PLACE: dict[Any, Callable[..., Any]] = {
    getattr(getattr(_ATEN, name), overload): getattr(getattr(_ATEN, f"{name}_"), overload)
    for name in _FORWARD.split()
    for overload in ("default", "Tensor", "Scalar")
    if overload in getattr(_ATEN, f"{name}_").overloads()
}
_IN_PLACE[_ATEN.native_dropout_backward.default] = _mask_in_place
_INTO = {
    getattr(_ATEN, f"{name}_backward").default: getattr(_ATEN, f"{name}_backward").grad_input
    for name in _BACKWARD.split()
}


def _layout_of(tensor: torch.Tensor) -> str:
    """As text, since comparing symbolic sizes would add a guard."""
    size = tensor.untyped_storage().nbytes()
    return str(
        (tensor.shape, tensor.stride(), tensor.storage_offset(), tensor.dtype, tensor.device, size)
    )


def overwritten_by(joint: JointGraph, node: fx.Node) -> fx.Node | None:
    """The owner of the tensor that the operator's result could replace."""
    if node.target not in _IN_PLACE and node.target not in _INTO:
        return None
    first, *others = node.args
    owners = joint.owners_of([first])
    if len(owners) != 1 or not joint.producer_of(owners[0]) or owners[0] in joint.owners_of(others):
        return None
    return owners[0] if _layout_of(first.meta["val"]) == _layout_of(node.meta["val"]) else None


def in_place(target: Any, args: Any, kwargs: Any) -> tuple[Callable[..., Any], Any, Any]:
    if target in _IN_PLACE:
        return _IN_PLACE[target], args, kwargs
    return _INTO[target], args, {**kwargs, "grad_input": args[0]}
