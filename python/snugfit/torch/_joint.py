"""AOTAutograd's joint graph: one graph that Dynamo captured, with its backward.

It is reduced to operators that read and allocate storage. The owner of a tensor is the node that
allocated its storage, so a view has the owner of its base.
"""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx

from .._errors import InputError
from . import _private as private
from ._private import Symbols


@dataclass(frozen=True)
class Operator:
    """A node that allocates or has effects. A view is not one: each reader recreates it."""

    node: fx.Node
    reads: list[fx.Node]  # The owners of its operands.
    makes: list[fx.Node]
    follows: list[fx.Node]  # Operators from which it takes a scalar, such as a size.
    is_forward: bool
    is_random: bool
    has_effects: bool


def tensors_of(node: fx.Node) -> list[torch.Tensor]:
    return [leaf for leaf in private.tree_leaves(node.meta.get("val")) if torch.is_tensor(leaf)]


def parts_of(node: fx.Node) -> list[fx.Node]:
    """The node, and those that take its results out of their tuple."""
    if not isinstance(node.meta.get("val"), tuple | list):
        return [node]
    items = (user for user in node.users if user.target is operator.getitem)
    return [node, *(part for item in items for part in parts_of(item))]


def _unique(nodes: Iterable[fx.Node]) -> list[fx.Node]:
    return list(dict.fromkeys(nodes))


class JointGraph:
    def __init__(self, module: fx.GraphModule, forward_count: int, changed: list[int]) -> None:
        placeholders, results = private.ends_of(module)
        self.module = module
        self.inputs = [node for node in placeholders if not private.is_tangent(node)]
        self.tangents = [node for node in placeholders if private.is_tangent(node)]
        self.outputs, self.gradients = results[:forward_count], results[forward_count:]
        self.changed = changed  # The inputs that the caller overwrites after the forward.
        self.operators: dict[fx.Node, Operator] = {}
        self.scalars: list[fx.Node] = []  # Each is evaluated once, as early as possible.
        self._owners: dict[fx.Node, list[fx.Node]] = {}
        self._sources: dict[fx.Node, list[fx.Node]] = {}
        self._producers: dict[fx.Node, fx.Node] = {}
        self._storages: set[int] = set()
        for node in module.graph.nodes:
            if node not in self._owners and node.op != "output":
                self._classify(node)
        self.is_random = any(op.is_random for op in self.operators.values())
        self.has_effects = any(
            op.has_effects and op.is_forward and bool(op.makes) for op in self.operators.values()
        )
        made = (tensor.device for node in self._producers for tensor in tensors_of(node))
        devices = Counter(made).most_common() or [(torch.device("cpu"), 0)]
        self.device: torch.device = max(devices, key=lambda d: (d[0].type != "cpu", d[1]))[0]

    def _classify(self, node: fx.Node) -> None:
        storages = {private.storage_of(tensor) for tensor in tensors_of(node)}
        reads = self.owners_of(node.all_input_nodes)
        sources = self.sources_of(node.all_input_nodes)
        is_new = not storages <= self._storages or (storages and not reads)
        self._storages |= storages
        if node.op != "call_function":
            self._owners[node], self._sources[node] = [node] * bool(storages), []
        elif is_new or private.has_effects(node):
            parts = parts_of(node)
            makes = [part for part in parts if torch.is_tensor(part.meta.get("val"))]
            for part in parts:
                self._owners[part], self._sources[part] = [part] * (part in makes), []
                self._producers[part] = node
            effects = private.has_effects(node)
            self.operators[node] = Operator(
                node,
                reads,
                makes,
                sources,
                private.is_of_forward(node),
                private.is_random(node),
                effects,
            )
        elif storages:
            self._owners[node], self._sources[node] = reads, sources
        else:
            producers = [self._producers[owner] for owner in reads if owner in self._producers]
            self._owners[node], self._sources[node] = [], _unique([*sources, *producers])
            self.scalars.append(node)

    def owners_of(self, values: Iterable[Any]) -> list[fx.Node]:
        return _unique(o for v in values if isinstance(v, fx.Node) for o in self._owners[v])

    def sources_of(self, values: Iterable[Any]) -> list[fx.Node]:
        """The operators whose results the scalars behind these values come from."""
        return _unique(s for v in values if isinstance(v, fx.Node) for s in self._sources[v])

    def producer_of(self, owner: fx.Node) -> fx.Node | None:
        return self._producers.get(owner)

    def symbols_of(self, arguments: Sequence[Any], at_bounds: bool = False) -> Symbols:
        symbols = {}
        for node, argument in zip(self.inputs, arguments, strict=True):
            traced = node.meta.get("val")
            pairs = [(traced, argument)]
            if torch.is_tensor(traced):
                sizes = [*traced.shape, *traced.stride()], [*argument.shape, *argument.stride()]
                pairs = list(zip(*sizes, strict=True))
            for size, value in pairs:
                if (symbol := private.symbol_of(size)) is not None:
                    symbols[symbol] = max(value, (at_bounds and private.bound_of(size)) or 0)
        return symbols

    def bytes_of(self, tensor: torch.Tensor, symbols: Symbols) -> int:
        """What the allocator takes for it. Other devices' memory does not count."""
        if tensor.device != self.device:
            return 0
        size = private.evaluate(tensor.untyped_storage().nbytes(), symbols)
        if size is None:
            raise InputError(
                f"the size of a tensor {list(tensor.shape)} depends on data: "
                "bound it with torch._check"
            )
        unit = 1 if self.device.type == "cpu" else 512
        return int(-(-size // unit) * unit)
