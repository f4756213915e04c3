"""Drops residuals that one scan stacks for another, as differentiating `lax.scan` leaves them.

The first loop stacks fewer values, and each iteration of the second recomputes the rest.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._flat import Equation, Flat, Value, read
from ._loop import Loop, Step, is_loop, loop_of
from ._residuals import Body, Choice, choices_for


class _Pair:
    """Two scans. `residuals` indexes the forward one's outputs that only the backward one reads."""

    choice: Choice

    def __init__(self, forward: Loop, backward: Loop, residuals: list[int]) -> None:
        self.forward, self.backward, self.residuals = forward, backward, residuals
        wanted = [forward.body.outputs[at] for at in residuals]
        carried = [forward.body.inputs[at] for at in forward.carried]
        self.body = Body(forward.body.equations, carried, wanted, forward.trips)

    def run_forward(self, known: dict[Value, Any]) -> None:
        loop = self.forward
        kept = {at: loop.body.outputs[at] for at in loop.stacked if at not in self.residuals}
        stacked = list(dict.fromkeys([*kept.values(), *self._saved()]))
        stacks = loop.scan(
            known, loop.given(known, loop.fixed), loop.given(known, loop.sliced), stacked
        )
        known |= stacks | {loop.equation.outputs[at]: stacks[value] for at, value in kept.items()}

    def run_backward(self, known: dict[Value, Any]) -> None:
        forward, loop = self.forward, self.backward
        made = {forward.equation.outputs[at]: forward.body.outputs[at] for at in self.residuals}
        dropped = {at: made[v] for at in loop.sliced if (v := loop.equation.inputs[at]) in made}
        sliced = loop.given(known, [at for at in loop.sliced if at not in dropped])
        sliced |= forward.given(known, forward.sliced) | {v: known[v] for v in self._saved()}
        stacks = loop.scan(
            known,
            forward.given(known, forward.fixed) | loop.given(known, loop.fixed),
            sliced,
            [loop.body.outputs[at] for at in loop.stacked],
            [equation for equation in forward.body.equations if equation in self.choice.recomputed],
            [(residual, loop.body.inputs[at]) for at, residual in dropped.items()],
        )
        known |= {loop.equation.outputs[at]: stacks[loop.body.outputs[at]] for at in loop.stacked}

    def _saved(self) -> list[Value]:
        made = (value for equation in self.body.equations for value in equation.outputs)
        return [value for value in [*self.body.carried, *made] if value in self.choice.saved]


@dataclass(frozen=True)
class _Half:
    run: Callable[[dict[Value, Any]], None]


class Scans:
    """A traced function, and the ways to run its loops, from the least work to the fewest bytes."""

    def __init__(self, jaxpr: Any) -> None:
        self._flat = Flat(jaxpr)
        self._pairs: list[_Pair] = []
        self._steps = self._steps_of(self._flat)
        self.choices = choices_for([pair.body for pair in self._pairs]) if self._pairs else []

    def _steps_of(self, flat: Flat) -> list[Step]:
        """Recurses into unpaired loops, such as one over microbatches, which may hold pairs."""
        steps: dict[Equation, Step] = {}
        for pair in _pairs_in(flat):
            self._pairs.append(pair)
            steps |= {
                pair.forward.equation: _Half(pair.run_forward),
                pair.backward.equation: _Half(pair.run_backward),
            }
        for equation in flat.equations:
            if equation not in steps and (loop := loop_of(equation)):
                loop.steps = self._steps_of(loop.body)
                steps[equation] = loop
        return [steps.get(equation, equation) for equation in flat.equations]

    def run(self, choice: Choice) -> list[Any]:
        known: dict[Value, Any] = {}
        for pair in self._pairs:
            pair.choice = choice
        for step in self._steps:
            step.run(known)
        return read(known, self._flat.outputs)


def _pairs_in(flat: Flat) -> list[_Pair]:
    loops = {equation: Loop(equation) for equation in flat.equations if is_loop(equation)}
    readers_of: dict[Value, set[Loop | None]] = defaultdict(set, {v: {None} for v in flat.outputs})
    for equation in flat.equations:
        loop = loops.get(equation)
        for at, value in enumerate(equation.inputs):
            readers_of[value].add(loop if loop and at in loop.sliced else None)
    pairs: list[_Pair] = []
    free = set(loops.values())
    for forward in loops.values():
        residuals: dict[Loop, list[int]] = defaultdict(list)
        for at in forward.stacked:
            readers = list(readers_of[forward.equation.outputs[at]])
            if len(readers) == 1 and readers[0] and readers[0] in free:
                residuals[readers[0]].append(at)
        if residuals and forward in free:
            pairs.append(_Pair(forward, *max(residuals.items(), key=lambda item: len(item[1]))))
            free -= {forward, pairs[-1].backward}
    return pairs
