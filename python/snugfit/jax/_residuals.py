"""Chooses which values of a loop's body are saved, and which are made again.

For a price of a byte in flops, the cheapest choice is a minimum cut.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy
from scipy import sparse
from scipy.sparse import csgraph

from ._flat import Equation, Value, flops_of

_ENDLESS = 1 << 30  # SciPy's capacities have 32 bits.


@dataclass(frozen=True)
class Body:
    """Of its inputs, only the `carried` ones are gone unless they are saved."""

    equations: Sequence[Equation]
    carried: Sequence[Value]
    wanted: Sequence[Value]
    turns: int


@dataclass(frozen=True)
class Choice:
    saved: frozenset[Value]
    again: frozenset[Equation]
    bytes: int
    flops: float


class _Network:
    """The source's side of a cut has the values that are needed, and the equations that rerun."""

    def __init__(self, bodies: Sequence[Body]) -> None:
        self.bytes: dict[Value, int] = {}
        self.flops: dict[Equation, float] = {}
        for body in bodies:
            made = [value for equation in body.equations for value in equation.outputs]
            self.bytes |= {value: value.bytes * body.turns for value in [*body.carried, *made]}
            for place, equation in enumerate(body.equations):
                # Equal layers would otherwise all change sides at one price.
                tie = 1 + place / len(body.equations) / 50
                self.flops[equation] = flops_of(equation.eqn) * body.turns * tie
        self.number = {
            node: at for at, node in enumerate(["source", "sink", *self.bytes, *self.flops])
        }
        needs = [("source", value) for body in bodies for value in body.wanted]
        reads = [(equation, value) for equation in self.flops for value in equation.inputs]
        self.needs = {pair for pair in [*needs, *reads] if pair[1] in self.bytes}

    def cut(self, price: float) -> Choice:
        scale = _ENDLESS / 2 / (sum(self.flops.values()) + price * sum(self.bytes.values()) + 1)
        edges: list[tuple[object, object, float]] = [(a, b, _ENDLESS) for a, b in self.needs]
        edges += [(v, v.maker or "sink", size * price * scale) for v, size in self.bytes.items()]
        edges += [(equation, "sink", flops * scale) for equation, flops in self.flops.items()]
        ends = numpy.array([(self.number[a], self.number[b]) for a, b, _ in edges], numpy.int32)
        room = numpy.array([edge[2] for edge in edges]).astype(numpy.int32)
        graph = sparse.csr_array((room, tuple(ends.T)), (len(self.number),) * 2)
        left = graph - csgraph.maximum_flow(graph, 0, 1).flow
        reached = set(csgraph.breadth_first_order(left > 0, 0, return_predecessors=False))
        again = frozenset(equation for equation in self.flops if self.number[equation] in reached)
        needed = (value for user, value in self.needs if user == "source" or user in again)
        saved = frozenset(value for value in needed if value.maker not in again)
        return Choice(
            saved,
            again,
            sum(map(self.bytes.__getitem__, saved)),
            sum(self.flops[e] for e in self.flops if e in again),
        )


def choices_for(bodies: Sequence[Body]) -> list[Choice]:
    """Each that is cheapest at some price, from the least work to the fewest bytes."""
    network = _Network(bodies)

    def between(large: Choice, small: Choice) -> list[Choice]:
        if large.bytes <= small.bytes:
            return []
        middle = network.cut(max(small.flops - large.flops, 0) / (large.bytes - small.bytes))
        if not small.bytes < middle.bytes < large.bytes:
            return [small]
        return between(large, middle) + between(middle, small)

    most = network.cut(1 / 64)
    return [most, *between(most, network.cut(1 << 16))]
