"""A scan that can be run again with a changed body."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax

from ._flat import Equation, Flat, Value, read


class Loop:
    """`fixed`, `carried` and `sliced` are places of inputs, and `stacked` of outputs."""

    def __init__(self, equation: Equation) -> None:
        self.equation, self.parameters = equation, equation.eqn.params
        self.body = Flat(self.parameters["jaxpr"])
        self.steps: list[Equation | Loop] = list(self.body.equations)
        places = list(range(len(equation.inputs)))
        self.fixed, self.carried, self.sliced = map(
            list, self.parameters["ft_in"].update(places).unpack()
        )
        self.stacked = list(range(len(self.carried), len(equation.outputs)))

    def given(self, known: dict[Value, Any], places: Sequence[int]) -> dict[Value, Any]:
        """Its operands, as the body calls them."""
        operands = read(known, (self.equation.inputs[at] for at in places))
        return dict(zip((self.body.inputs[at] for at in places), operands, strict=True))

    def run_turns(
        self,
        known: dict[Value, Any],
        fixed: dict[Value, Any],
        sliced: dict[Value, Any],
        stacked: Sequence[Value],
        first: Sequence[Equation] = (),
        passed: Sequence[tuple[Value, Value]] = (),
    ) -> dict[Value, Any]:
        """Each turn begins with the equations `first`, whose values are `passed` to the body's."""
        start = self.given(known, self.carried)

        def turn(carry: list[Any], slices: list[Any]) -> tuple[list[Any], list[Any]]:
            own = fixed | dict(zip([*start, *sliced], [*carry, *slices], strict=True))
            for equation in first:
                equation.run(own)
            own |= {inner: read(own, [residual])[0] for residual, inner in passed}
            for step in self.steps:
                step.run(own)
            return read(own, self.body.outputs[: len(carry)]), read(own, stacked)

        options = {key: self.parameters[key] for key in ("length", "reverse", "unroll")}
        carry, stacks = jax.lax.scan(turn, [*start.values()], [*sliced.values()], **options)
        known.update(zip(self.equation.outputs, carry, strict=False))
        return dict(zip(stacked, stacks, strict=True))

    def run(self, known: dict[Value, Any]) -> None:
        stacked = {self.equation.outputs[at]: self.body.outputs[at] for at in self.stacked}
        fixed, sliced = self.given(known, self.fixed), self.given(known, self.sliced)
        stacks = self.run_turns(known, fixed, sliced, [*stacked.values()])
        known |= {outer: stacks[inner] for outer, inner in stacked.items()}


def is_loop(equation: Equation) -> bool:
    return equation.eqn.primitive.name == "scan" and not equation.eqn.effects
