"""Loops that can be run again with a changed body."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import jax
from jax.extend import core

from ._flat import Equation, Flat, Value, read


class Step(Protocol):
    def run(self, known: dict[Value, Any]) -> None: ...


class Loop:
    """A scan. `fixed`, `carried` and `sliced` are indices of inputs, and `stacked` of outputs."""

    def __init__(self, equation: Equation) -> None:
        self.equation, self.parameters = equation, equation.eqn.params
        self.body = Flat(self.parameters["jaxpr"])
        self.steps: list[Step] = list(self.body.equations)
        self.operands, self.trips = equation.inputs, self.parameters["length"]
        indices = list(range(len(equation.inputs)))
        self.fixed, self.carried, self.sliced = map(
            list, self.parameters["ft_in"].update(indices).unpack()
        )
        self.stacked = list(range(len(self.carried), len(equation.outputs)))

    def given(self, known: dict[Value, Any], indices: Sequence[int]) -> dict[Value, Any]:
        """The operands at these indices, keyed by the body's inputs."""
        operands = read(known, (self.equation.inputs[at] for at in indices))
        return dict(zip((self.body.inputs[at] for at in indices), operands, strict=True))

    def scan(
        self,
        known: dict[Value, Any],
        fixed: dict[Value, Any],
        sliced: dict[Value, Any],
        stacked: Sequence[Value],
        first: Sequence[Equation] = (),
        passed: Sequence[tuple[Value, Value]] = (),
    ) -> dict[Value, Any]:
        """Runs the scan, and returns the stack of each value in `stacked`.

        Each iteration first runs the equations `first`. `passed` pairs their results with the
        inputs of the body that they replace.
        """
        start = self.given(known, self.carried)

        def iteration(carry: list[Any], slices: list[Any]) -> tuple[list[Any], list[Any]]:
            own = fixed | dict(zip([*start, *sliced], [*carry, *slices], strict=True))
            for equation in first:
                equation.run(own)
            own |= {inner: read(own, [residual])[0] for residual, inner in passed}
            for step in self.steps:
                step.run(own)
            return read(own, self.body.outputs[: len(carry)]), read(own, stacked)

        options = {key: self.parameters[key] for key in ("length", "reverse", "unroll")}
        carry, stacks = jax.lax.scan(iteration, [*start.values()], [*sliced.values()], **options)
        known.update(zip(self.equation.outputs, carry, strict=False))
        return dict(zip(stacked, stacks, strict=True))

    def run(self, known: dict[Value, Any]) -> None:
        stacked = {self.equation.outputs[at]: self.body.outputs[at] for at in self.stacked}
        fixed, sliced = self.given(known, self.fixed), self.given(known, self.sliced)
        stacks = self.scan(known, fixed, sliced, [*stacked.values()])
        known |= {outer: stacks[inner] for outer, inner in stacked.items()}


class While:
    """A while loop, whose condition is left unchanged. `carried` has indices into `operands`."""

    trips = 1  # The real count is unknown.

    def __init__(self, equation: Equation) -> None:
        self.equation, parameters = equation, equation.eqn.params
        self.body = Flat(parameters["body_jaxpr"])
        self.steps: list[Step] = list(self.body.equations)
        self.operands = equation.inputs[parameters["cond_nconsts"] :]
        self.carried = list(range(parameters["body_nconsts"], len(self.operands)))

    def run(self, known: dict[Value, Any]) -> None:
        given, count = read(known, self.equation.inputs), len(self.equation.inputs)
        first, carried = count - len(self.operands), count - len(self.carried)
        condition = core.jaxpr_as_fun(self.equation.eqn.params["cond_jaxpr"])

        def iteration(carry: list[Any]) -> list[Any]:
            own = dict(zip(self.body.inputs, [*given[first:carried], *carry], strict=True))
            for step in self.steps:
                step.run(own)
            return read(own, self.body.outputs)

        ends = jax.lax.while_loop(
            lambda c: condition(*given[:first], *c)[0], iteration, given[carried:]
        )
        known.update(zip(self.equation.outputs, ends, strict=True))


def is_loop(equation: Equation, kind: str = "scan") -> bool:
    if equation.eqn.primitive.name != kind or equation.eqn.effects:
        return False
    # Under vmap a condition has one answer for each sample, which `while_loop` does not take.
    return kind == "scan" or not equation.eqn.params["cond_jaxpr"].outvars[0].aval.shape


def loop_of(equation: Equation) -> Loop | While | None:
    if is_loop(equation, "while"):
        return While(equation)
    return Loop(equation) if is_loop(equation) else None
