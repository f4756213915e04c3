"""Runs each call of a piece by the plan for the step that it is part of.

With graph breaks a step has several calls, and no call knows which will follow. So each starts as
if it were the last. If another comes, it drops what it saved, and runs its forward again when its
backward is due. By then the whole step is known, and later steps follow one plan for all of it.
"""

from __future__ import annotations

import dataclasses
import threading
import weakref
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch

from .._errors import InputError, NoFitError
from . import _costs as costs
from . import _private as private
from ._piece import Piece
from ._program import Program, compiled, forward_alone
from ._schedule import Schedule, Settings, schedule_in, schedule_near
from ._step import Call, Step
from ._updates import Updater

_INDUCTOR_TRIES = 6
_INDUCTOR_MARGIN = 10  # The part of the capacity that its first try leaves free.


@dataclasses.dataclass(frozen=True)
class Planned:
    schedule: Schedule
    programs: list[Program]
    peak: int  # With what Inductor was seen to add.

    def covers(self, calls: Sequence[Call]) -> bool:
        own = self.schedule.step.calls
        return len(own) >= len(calls) and all(map(Call.covers, own, calls))


class Pending:
    """A call whose backward is yet to come. It lives as long as autograd's graph needs it."""

    def __init__(self, piece: Piece, arguments: list[Any]) -> None:
        made = (i for i, x in enumerate(arguments) if torch.is_tensor(x) and x.grad_fn is not None)
        self.call = Call(piece, piece.symbols_of(arguments), frozenset(made))
        self.inputs = [x.detach() if torch.is_tensor(x) else x for x in arguments]
        for index in piece.changed:
            self.inputs[index] = self.inputs[index].clone()
        self._versions = _versions_of(self.inputs)
        self._random_state = costs.random_state(piece.device) if piece.is_random else None
        self.planned: Planned | None = None
        self.number = 0  # Among the calls of that plan.
        self.saved: list[Any] | None = None
        self._saved_versions: list[int] = []

    def run_forward(self, planned: Planned, number: int) -> list[Any]:
        self.planned, self.number = planned, number
        results = planned.programs[number].forward(self.inputs[::-1])
        count = len(self.call.piece.outputs)
        # An output will refer to autograd's graph, and that to this object.
        self.saved = [x.detach() if torch.is_tensor(x) else x for x in results[count:]]
        self._saved_versions = _versions_of(self.saved)
        return list(results[:count])

    def run_backward(self, tangents: list[Any]) -> Sequence[Any]:
        assert self.planned
        if _versions_of(self.inputs) != self._versions:
            raise RuntimeError(
                "an input of the compiled function was modified by an inplace operation, and its "
                "backward needs it"
            )
        device = self.call.piece.device
        with torch.autocast(device.type, enabled=False):
            if self.saved is None or _versions_of(self.saved) != self._saved_versions:
                self.saved = None
                with costs.borrowed_randomness(device, self._random_state):
                    self.run_forward(self.planned, self.number)
            arguments, self.saved = [*self.inputs, *tangents, *(self.saved or ())][::-1], None
            tangents.clear()
            return self.planned.programs[self.number].backward(arguments)

    def drop_saved(self) -> None:
        if not self.call.piece.has_effects:
            self.saved = None


def _versions_of(values: Sequence[Any]) -> list[int]:
    return [private.version_of(x) for x in values if torch.is_tensor(x)]


class Runner:
    def __init__(self, settings: Settings, uses_inductor: bool, updater: Updater | None) -> None:
        self.settings, self.uses_inductor, self.updater = settings, uses_inductor, updater
        self.latest: Planned | None = None  # For the latest whole step.
        self.only_traces = False
        self._plans: list[Planned] = []
        self._pending: list[weakref.ref[Pending]] = []
        self._is_in_backward = False
        self._lock = threading.RLock()

    def pending(self) -> list[Pending]:
        calls = [call for call in (reference() for reference in self._pending) if call]
        self._pending = [weakref.ref(call) for call in calls]
        return calls

    def forward(self, piece: Piece, arguments: list[Any]) -> list[Any]:
        own = Pending(piece, arguments)
        arguments.clear()
        with self._lock:
            earlier, self._is_in_backward = self.pending(), False
            if self.updater and not earlier:
                self.updater.start_step()
            self._pending.append(weakref.ref(own))
            chosen = None if self.only_traces else self._choose(earlier, own)
        outputs = own.run_forward(*chosen) if chosen else forward_alone(piece)(own.inputs[::-1])
        # Autograd saves the token, and so decides how long the call lives.
        token = torch.empty(1, dtype=torch.uint8, device="cpu")
        token.untyped_storage().snugfit_call = own
        return [*outputs, token]

    def backward(self, arguments: list[Any]) -> Sequence[Any]:
        own: Pending | None = getattr(arguments.pop(0).untyped_storage(), "snugfit_call", None)
        if own is None:
            raise InputError("Snugfit's backend cannot run under hooks that replace saved tensors")
        with self._lock:
            calls = self.pending()
            if own in calls and not self._is_in_backward:
                self._is_in_backward = True
                self._settle(calls)
            self._pending = [weakref.ref(call) for call in calls if call is not own]
        return own.run_backward(arguments)

    def calls_of(self, step: Sequence[Pending]) -> list[Call]:
        """A parameter that several calls read is left to the optimiser's own step."""
        if not self.updater:
            return [pending.call for pending in step]
        uses = Counter(x.data_ptr() for p in step for x in p.inputs if self.updater.has(x))
        calls = []
        for pending in step:
            pairs = enumerate(zip(pending.inputs, pending.call.piece.gradients, strict=False))
            updates = {
                index: self.updater.workspace_of(x)
                for index, (x, gradient) in pairs
                if gradient is not None and self.updater.has(x) and uses[x.data_ptr()] == 1
            }
            calls.append(dataclasses.replace(pending.call, updates=updates))
        return calls

    def step_of(self, calls: list[Call]) -> Step:
        return Step(calls, works_in_place=not self.uses_inductor)

    def _choose(self, earlier: list[Pending], own: Pending) -> tuple[Planned, int]:
        usual, number = self.latest, len(earlier)
        if usual and all(call.planned is usual for call in earlier):
            calls = usual.schedule.step.calls
            if number < len(calls) and calls[number].covers(
                dataclasses.replace(own.call, updates=calls[number].updates)
            ):
                return usual, number
        for call in earlier:
            call.drop_saved()
        held = sum(call.call.held_bytes() for call in earlier)
        return self._plan([own], held), 0

    def _settle(self, step: list[Pending]) -> None:
        """The step is whole. Calls that saved nothing will follow its plan."""
        usual, calls = step[0].planned, self.calls_of(step)
        is_followed = all(call.planned is usual and call.number == n for n, call in enumerate(step))
        if not (usual and is_followed and len(usual.programs) == len(step) and usual.covers(calls)):
            usual = self._plan(step, 0)
            for number, (call, wanted) in enumerate(zip(step, calls, strict=True)):
                assert call.planned
                if (
                    call.planned.schedule.step.calls[call.number].updates.keys()
                    != wanted.updates.keys()
                ):
                    call.saved = None
                if call.saved is None:
                    call.planned, call.number = usual, number
        self.latest = usual

    def _plan(self, step: list[Pending], held: int) -> Planned:
        capacity, calls = self.settings.capacity, self.calls_of(step)
        for known in self._plans:
            fits = capacity is None or known.peak + held <= capacity
            if fits and len(known.programs) == len(calls) and known.covers(calls):
                return known
        with costs.borrowed_randomness(calls[-1].piece.device):
            planned = self._plan_at_bounds(step, calls, held) or self._make(step, calls, held)
        self._plans.append(planned)
        return planned

    def _plan_at_bounds(self, step: list[Pending], calls: list[Call], held: int) -> Planned | None:
        """None if the shapes have no larger bounds, or do not fit at them."""
        capacity = self.settings.capacity
        largest = [
            dataclasses.replace(call, symbols=call.piece.symbols_of(pending.inputs, at_bounds=True))
            for call, pending in zip(calls, step, strict=True)
        ]
        sizes = (call.bytes_of(node) for call in largest for node in call.piece.operators)
        if capacity is None or largest == calls or max(sizes, default=0) > capacity:
            return None
        try:
            return self._make(step, largest, held)
        except NoFitError:
            return None

    def _make(self, step: list[Pending], calls: list[Call], held: int) -> Planned:
        """Inductor fuses operators, so its real peak is measured, and the plan lowered to suit."""
        capacity, graph, margin = self.settings.capacity, self.step_of(calls), 0
        if capacity and self.uses_inductor:
            lower = schedule_near(
                graph, max(capacity - held - capacity // _INDUCTOR_MARGIN, 0), self.settings
            )
            margin = min(capacity // _INDUCTOR_MARGIN, max(capacity - held - lower.peak, 0))
        update = self.updater.update if self.updater else None
        for _ in range(_INDUCTOR_TRIES):
            schedule = schedule_in(graph, capacity, self.settings, held + margin)
            programs = [
                Program(call.piece, schedule.tasks_of(n), update) for n, call in enumerate(calls)
            ]
            if not self.uses_inductor:
                return Planned(schedule, programs, schedule.peak)
            peak = schedule.peak + max(map(_added_by_inductor, programs, step))
            if capacity is None or peak + held <= capacity:
                return Planned(schedule, programs, peak)
            margin = max(peak - schedule.peak, margin + capacity // 50)
        raise NoFitError(
            f"with Inductor the step takes {peak + held:,} bytes, and no plan was found for "
            f"{capacity:,}. Its peak holds:\n{schedule.holders()}"
        )


def _added_by_inductor(program: Program, pending: Pending) -> int:
    """Compiles the program, and gives how much more it then takes."""
    piece, symbols = pending.call.piece, pending.call.symbols

    def rehearse() -> None:
        saved = list(program.forward(pending.inputs[::-1]))
        outputs = [saved.pop(0) for _ in piece.outputs]
        tangents = [costs.zeros_like(node.meta["val"], symbols) for node in piece.tangents]
        arguments = [*pending.inputs, *tangents, *saved][::-1]
        saved.clear()
        program.backward(arguments)
        del outputs

    if piece.has_effects:
        return 0
    eager = private.peak_of(rehearse, piece.device)
    program.forward, program.backward = compiled(program.forward), compiled(program.backward)
    with torch.no_grad():
        rehearse()
    return max(private.peak_of(rehearse, piece.device) - eager, 0)
