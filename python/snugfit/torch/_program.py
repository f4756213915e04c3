"""Builds the forward and backward FX graphs that run one call's part of a schedule."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx

from . import _private as private
from ._inplace import in_place
from ._joint import JointGraph, parts_of
from ._private import Boxed
from ._step import Task

Update = Callable[[torch.Tensor, torch.Tensor], None]


class _Half:
    """A forward or a backward. It pops its arguments off a list, so each is freed after use."""

    def __init__(self, joint: JointGraph, earlier: _Half | None = None) -> None:
        self.joint, self.earlier, self.graph = joint, earlier, fx.Graph()
        self._arguments = self.graph.placeholder("arguments")
        self.values: dict[Any, fx.Node] = {}
        self.saved: list[fx.Node] = []  # The earlier half's nodes that this one takes.
        self._views: dict[fx.Node, tuple[Any, fx.Node]] = {}
        self._scalars: list[fx.Node] = list(earlier._scalars if earlier else joint.scalars)

    def take(self) -> fx.Node:
        """The next argument from the end of the list."""
        with self.graph.inserting_after(self._latest_taken()):
            return self.graph.call_method("pop", (self._arguments,))

    def _latest_taken(self) -> fx.Node:
        return next(reversed(self._arguments.users), self._arguments)

    def has(self, key: Any) -> bool:
        return key in self.values or (self.earlier is not None and key in self.earlier.values)

    def value_of(self, key: Any) -> fx.Node:
        """A view is recreated after its base has been recomputed."""
        if key not in self.values and self.earlier and key in self.earlier.values:
            self.saved.append(self.earlier.values[key])
            self.values[key] = self.take()
        if key in self.values:
            return self.values[key]
        if key.op == "get_attr":
            return self.graph.get_attr(key.target)
        arguments = self.arguments_of(key)
        if key not in self._views or self._views[key][0] != arguments:
            self._views[key] = arguments, self.graph.call_function(key.target, *arguments)
        return self._views[key][1]

    def arguments_of(self, node: fx.Node) -> Any:
        return fx.map_arg((node.args, node.kwargs), self.value_of)

    def evaluate_scalars(self) -> None:
        """As early as possible, while the tensors that they come from are live."""
        waiting = []
        for node in self._scalars:
            inputs = node.all_input_nodes
            needs = [*self.joint.owners_of(inputs), *self.joint.sources_of(inputs)]
            needs += [n for n in inputs if not self.joint.owners_of([n])]
            if all(n.op == "get_attr" or self.has(n) for n in needs):
                self.values[node] = self.graph.call_function(node.target, *self.arguments_of(node))
            else:
                waiting.append(node)
        self._scalars = waiting

    def run(self, node: fx.Node, runs_again: bool = False, is_in_place: bool = False) -> None:
        args, kwargs = self.arguments_of(node)
        target, state, call = node.target, ("state", node), self.graph.call_function
        if self.joint.operators[node].is_random and self.has(state):
            result = call(private.run_with_rng_state, (self.value_of(state), target, *args), kwargs)
        elif self.joint.operators[node].is_random and runs_again:
            both = call(private.run_and_save_rng_state, (target, *args), kwargs)
            self.values[state], result = (call(operator.getitem, (both, i)) for i in (0, 1))
        else:
            result = call(
                *(in_place(target, args, kwargs) if is_in_place else (target, args, kwargs))
            )
        self.values[node] = result
        for part in parts_of(node)[1:]:
            self.values[part] = call(operator.getitem, *self.arguments_of(part))
        self.evaluate_scalars()

    def finish(self, results: Sequence[Any]) -> Boxed:
        self.graph.output(list(results))
        module: Boxed = fx.GraphModule(self.joint.module, self.graph).forward
        return module


class Program:
    """`forward` takes the inputs, and gives the outputs and then what is saved. `backward` takes
    the inputs, the tangents and what was saved. Both take their lists reversed."""

    def __init__(self, joint: JointGraph, tasks: Sequence[Task], update: Update | None) -> None:
        counts = Counter(task.node for task in tasks)
        forward = half = _Half(joint)
        half.values |= {node: half.take() for node in joint.inputs}
        half.evaluate_scalars()
        outputs, gradients = [], list(joint.gradients)
        for task in tasks:
            if task.kind == "end_forward":
                outputs = fx.map_arg(joint.outputs, forward.value_of)
                half = _Half(joint, forward)
                half.values |= {node: half.take() for node in joint.inputs + joint.tangents}
                half.evaluate_scalars()
            elif task.kind == "update" and update and task.node:
                index = joint.inputs.index(task.node)
                half.graph.call_function(
                    update, fx.map_arg((task.node, gradients[index]), half.value_of)
                )
                gradients[index] = None
            elif task.node:
                half.run(task.node, counts[task.node] > 1, task.is_in_place)
        self.backward = half.finish(fx.map_arg(gradients, half.value_of))
        self.forward = forward.finish([*outputs, *half.saved])


def forward_alone(joint: JointGraph) -> Boxed:
    """A forward that saves nothing for a backward."""
    half = _Half(joint)
    half.values |= {node: half.take() for node in joint.inputs}
    half.evaluate_scalars()
    for op in joint.operators.values():
        if op.is_forward:
            half.run(op.node)
    return half.finish(fx.map_arg(joint.outputs, half.value_of))


def compiled(function: Boxed) -> Boxed:
    """Compiles it with Inductor, once for each layout of its arguments."""
    versions: dict[Any, Boxed] = {}

    def call(arguments: list[Any]) -> Sequence[Any]:
        key = tuple(
            (x.shape, x.stride(), x.storage_offset() % 16) if torch.is_tensor(x) else x
            for x in arguments
        )
        if key not in versions:
            versions[key] = private.with_inductor(function, arguments)
        arguments[:] = [x for x in arguments if torch.is_tensor(x)]
        return versions[key](arguments)

    return call
