"""Chooses which values of a loop's body are saved, and which are recomputed.

Given how many flops a byte is worth, the cheapest choice is a minimum cut.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy
from scipy import sparse
from scipy.sparse import csgraph

from ._flat import Equation, Value, flops_of

_INFINITE = 1 << 30  # SciPy's capacities have 32 bits.


@dataclass(frozen=True)
class Body:
    """A forward loop's body. Its `carried` inputs are lost unless saved; the others remain."""

    equations: Sequence[Equation]
    carried: Sequence[Value]
    wanted: Sequence[Value]
    trips: int


@dataclass(frozen=True)
class Choice:
    saved: frozenset[Value]
    recomputed: frozenset[Equation]
    bytes: int
    flops: float


class _Network:
    """The source's side of a cut has the values that are needed, and the equations that rerun."""

    def __init__(self, bodies: Sequence[Body]) -> None:
        self.bytes: dict[Value, int] = {}
        self.flops: dict[Equation, float] = {}
        for body in bodies:
            made = [value for equation in body.equations for value in equation.outputs]
            self.bytes |= {value: value.bytes * body.trips for value in [*body.carried, *made]}
            for place, equation in enumerate(body.equations):
                # Breaks ties, or equal layers would all change sides at the same rate.
                tiebreak = 1 + place / len(body.equations) / 50
                self.flops[equation] = flops_of(equation.eqn) * body.trips * tiebreak
        self.number = {
            node: at for at, node in enumerate(["source", "sink", *self.bytes, *self.flops])
        }
        needs = [("source", value) for body in bodies for value in body.wanted]
        reads = [(equation, value) for equation in self.flops for value in equation.inputs]
        self.needs = {pair for pair in [*needs, *reads] if pair[1] in self.bytes}

    def cut(self, flops_per_byte: float) -> Choice:
        scale = (
            _INFINITE
            / 2
            / (sum(self.flops.values()) + flops_per_byte * sum(self.bytes.values()) + 1)
        )
        edges: list[tuple[object, object, float]] = [(a, b, _INFINITE) for a, b in self.needs]
        edges += [
            (v, v.producer or "sink", size * flops_per_byte * scale)
            for v, size in self.bytes.items()
        ]
        edges += [(equation, "sink", flops * scale) for equation, flops in self.flops.items()]
        ends = numpy.array([(self.number[a], self.number[b]) for a, b, _ in edges], numpy.int32)
        capacities = numpy.array([edge[2] for edge in edges]).astype(numpy.int32)
        graph = sparse.csr_array((capacities, tuple(ends.T)), (len(self.number),) * 2)
        left = graph - csgraph.maximum_flow(graph, 0, 1).flow
        reached = set(csgraph.breadth_first_order(left > 0, 0, return_predecessors=False))
        recomputed = frozenset(
            equation for equation in self.flops if self.number[equation] in reached
        )
        needed = (value for user, value in self.needs if user == "source" or user in recomputed)
        saved = frozenset(value for value in needed if value.producer not in recomputed)
        return Choice(
            saved,
            recomputed,
            sum(map(self.bytes.__getitem__, saved)),
            sum(self.flops[e] for e in self.flops if e in recomputed),
        )


def choices_for(bodies: Sequence[Body]) -> list[Choice]:
    """The Pareto-optimal choices that a cut can find, from the least work to the fewest bytes."""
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
