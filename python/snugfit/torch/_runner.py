"""Runs each call of a compiled graph by the plan for its whole training step.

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
from ._joint import JointGraph
from ._program import Program, compiled, forward_alone
from ._schedule import Schedule, Settings, schedule_in, schedule_near
from ._step import Call, Step
from ._updates import Updater

_INDUCTOR_TRIES = 6
_INDUCTOR_MARGIN = 10  # Its first try leaves 1/10 of the capacity free.


@dataclasses.dataclass(frozen=True)
class Planned:
    schedule: Schedule
    programs: list[Program]
    peak: int  # Including what Inductor was measured to add.

    def covers(self, calls: Sequence[Call]) -> bool:
        own = self.schedule.step.calls
        return len(own) >= len(calls) and all(map(Call.covers, own, calls))


class Pending:
    """A call whose backward is yet to come. It lives as long as autograd's graph needs it."""

    def __init__(self, joint: JointGraph, arguments: list[Any]) -> None:
        made = (i for i, x in enumerate(arguments) if torch.is_tensor(x) and x.grad_fn is not None)
        self.call = Call(joint, joint.symbols_of(arguments), frozenset(made))
        self.inputs = [x.detach() if torch.is_tensor(x) else x for x in arguments]
        for index in joint.changed:
            self.inputs[index] = self.inputs[index].clone()
        self._versions = _versions_of(self.inputs)
        self._random_state = costs.random_state(joint.device) if joint.is_random else None
        self.planned: Planned | None = None
        self.number = 0  # Among the calls of that plan.
        self.saved: list[Any] | None = None
        self._saved_versions: list[int] = []

    def run_forward(self, planned: Planned, number: int) -> list[Any]:
        self.planned, self.number = planned, number
        results = planned.programs[number].forward(self.inputs[::-1])
        count = len(self.call.joint.outputs)
        # Detached, or a saved output would form a cycle through autograd's graph to this object.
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
        device = self.call.joint.device
        with torch.autocast(device.type, enabled=False):
            if self.saved is None or _versions_of(self.saved) != self._saved_versions:
                self.saved = None
                with costs.forked_rng(device, self._random_state):
                    self.run_forward(self.planned, self.number)
            arguments, self.saved = [*self.inputs, *tangents, *(self.saved or ())][::-1], None
            tangents.clear()
            return self.planned.programs[self.number].backward(arguments)

    def drop_saved(self) -> None:
        if not self.call.joint.has_effects:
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

    def forward(self, joint: JointGraph, arguments: list[Any]) -> list[Any]:
        own = Pending(joint, arguments)
        arguments.clear()
        with self._lock:
            earlier, self._is_in_backward = self.pending(), False
            if self.updater and not earlier:
                self.updater.start_step()
            self._pending.append(weakref.ref(own))
            chosen = None if self.only_traces else self._choose(earlier, own)
        outputs = own.run_forward(*chosen) if chosen else forward_alone(joint)(own.inputs[::-1])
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
                self._complete_step(calls)
            self._pending = [weakref.ref(call) for call in calls if call is not own]
        return own.run_backward(arguments)

    def calls_of(self, step: Sequence[Pending]) -> list[Call]:
        """A parameter that several calls read is left to the optimiser's own step."""
        if not self.updater:
            return [pending.call for pending in step]
        uses = Counter(x.data_ptr() for p in step for x in p.inputs if self.updater.has(x))
        calls = []
        for pending in step:
            pairs = enumerate(zip(pending.inputs, pending.call.joint.gradients, strict=False))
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
        plan, number = self.latest, len(earlier)
        if plan and all(call.planned is plan for call in earlier):
            calls = plan.schedule.step.calls
            if number < len(calls) and calls[number].covers(
                dataclasses.replace(own.call, updates=calls[number].updates)
            ):
                return plan, number
        for call in earlier:
            call.drop_saved()
        held = sum(call.call.held_bytes() for call in earlier)
        return self._plan([own], held), 0

    def _complete_step(self, step: list[Pending]) -> None:
        """All calls are now known, so plans the step. Those that saved nothing follow it."""
        plan, calls = step[0].planned, self.calls_of(step)
        is_followed = all(call.planned is plan and call.number == n for n, call in enumerate(step))
        if not (plan and is_followed and len(plan.programs) == len(step) and plan.covers(calls)):
            plan = self._plan(step, 0)
            for number, (call, wanted) in enumerate(zip(step, calls, strict=True)):
                assert call.planned
                if (
                    call.planned.schedule.step.calls[call.number].updates.keys()
                    != wanted.updates.keys()
                ):
                    call.saved = None
                if call.saved is None:
                    call.planned, call.number = plan, number
        self.latest = plan

    def _plan(self, step: list[Pending], held: int) -> Planned:
        capacity, calls = self.settings.capacity, self.calls_of(step)
        for known in self._plans:
            fits = capacity is None or known.peak + held <= capacity
            if fits and len(known.programs) == len(calls) and known.covers(calls):
                return known
        with costs.forked_rng(calls[-1].joint.device):
            planned = self._plan_at_bounds(step, calls, held) or self._make(step, calls, held)
        self._plans.append(planned)
        return planned

    def _plan_at_bounds(self, step: list[Pending], calls: list[Call], held: int) -> Planned | None:
        """None if the shapes have no larger bounds, or do not fit at them."""
        capacity = self.settings.capacity
        largest = [
            dataclasses.replace(call, symbols=call.joint.symbols_of(pending.inputs, at_bounds=True))
            for call, pending in zip(calls, step, strict=True)
        ]
        sizes = (call.bytes_of(node) for call in largest for node in call.joint.operators)
        if capacity is None or largest == calls or max(sizes, default=0) > capacity:
            return None
        try:
            return self._make(step, largest, held)
        except NoFitError:
            return None

    def _make(self, step: list[Pending], calls: list[Call], held: int) -> Planned:
        """Inductor fuses operators, so its peak is measured, and the plan lowered to fit."""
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
                Program(call.joint, schedule.tasks_of(n), update) for n, call in enumerate(calls)
            ]
            if not self.uses_inductor:
                return Planned(schedule, programs, schedule.peak)
            peak = schedule.peak + max(map(_inductor_overhead, programs, step))
            if capacity is None or peak + held <= capacity:
                return Planned(schedule, programs, peak)
            margin = max(peak - schedule.peak, margin + capacity // 50)
        raise NoFitError(
            f"with Inductor the step takes {peak + held:,} bytes, and no plan was found for "
            f"{capacity:,}. Its peak holds:\n{schedule.peak_breakdown()}"
        )


def _inductor_overhead(program: Program, pending: Pending) -> int:
    """Compiles the program, and returns how many bytes that adds to its peak."""
    joint, symbols = pending.call.joint, pending.call.symbols

    def dry_run() -> None:
        saved = list(program.forward(pending.inputs[::-1]))
        outputs = [saved.pop(0) for _ in joint.outputs]
        tangents = [costs.zeros_like(node.meta["val"], symbols) for node in joint.tangents]
        arguments = [*pending.inputs, *tangents, *saved][::-1]
        saved.clear()
        program.backward(arguments)
        del outputs

    if joint.has_effects:
        return 0
    eager = private.peak_of(dry_run, joint.device)
    program.forward, program.backward = compiled(program.forward), compiled(program.backward)
    with torch.no_grad():
        dry_run()
    return max(private.peak_of(dry_run, joint.device) - eager, 0)
