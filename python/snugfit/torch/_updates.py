"""Applies an optimiser to one parameter at a time, as soon as its gradient is there."""

from __future__ import annotations

import copy
from collections import defaultdict
from typing import Any

import torch

from .._errors import InputError
from . import _private as private


class Updater:
    def __init__(self, optimizer: torch.optim.Optimizer) -> None:
        self.optimizer = optimizer
        self._places: dict[Any, tuple[torch.Tensor, dict[str, Any]]] = {}
        self._updated: set[int] = set()
        self._watched: set[int] = set()
        self._workspaces: dict[Any, int] = {}

    def start_step(self) -> None:
        """Finds the parameters again: load_state_dict and `to` replace groups and storage."""
        groups = self.optimizer.param_groups
        self._places = {_key_of(p): (p, group) for group in groups for p in group["params"]}
        self._updated.clear()

    def has(self, tensor: Any) -> bool:
        return torch.is_tensor(tensor) and _key_of(tensor) in self._places

    def workspace_of(self, tensor: torch.Tensor) -> int:
        """From a copy of the optimiser, at its second step: the first also allocates its state."""
        parameter, group = self._places[_key_of(tensor)]
        key = (parameter.shape, parameter.dtype, group["params"][0].data_ptr())
        if key not in self._workspaces:
            dummy, clone = torch.zeros_like(parameter), copy.copy(self.optimizer)
            dummy.grad = torch.zeros_like(parameter)
            clone.state, clone.param_groups = defaultdict(dict), [{**group, "params": [dummy]}]
            clone.step()
            self._workspaces[key] = private.peak_of(clone.step, parameter.device)
        return self._workspaces[key]

    def update(self, tensor: torch.Tensor, gradient: torch.Tensor) -> None:
        parameter, group = self._places[_key_of(tensor)]
        if id(parameter) not in self._watched:
            self._watched.add(id(parameter))
            identity = id(parameter)
            parameter.register_hook(lambda more: self._refuse_more(identity, more))
        if parameter.grad is None:
            parameter.grad = gradient
        else:
            parameter.grad += gradient
        groups, members = self.optimizer.param_groups, group["params"]
        self.optimizer.param_groups, group["params"] = [group], [parameter]
        try:
            self.optimizer.step()
        finally:
            self.optimizer.param_groups, group["params"] = groups, members
            parameter.grad = None
        self._updated.add(id(parameter))

    def _refuse_more(self, identity: int, gradient: torch.Tensor | None) -> None:
        if gradient is not None and identity in self._updated:
            raise InputError(
                "a parameter was updated, and then got more gradient from outside the compiled "
                "function: compile all of the loss, or leave `optimizer` out"
            )


def _key_of(tensor: torch.Tensor) -> Any:
    return tensor.data_ptr(), tensor.shape, tensor.stride()
