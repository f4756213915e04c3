"""A training step as a graph to plan.

A step is one or more calls of joint graphs: all their forwards, then their backwards in reverse.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from torch import fx

from . import _costs as costs
from . import _private as private
from ._inplace import overwritten_by
from ._joint import JointGraph, Operator
from ._private import Symbols

_SIDE_OUTPUT_DIVISOR = 64  # A side output has at most 1/64 of the bytes that its operator makes.
_STATE_BYTES = 5056  # Of the CPU's generator.
_BOOKKEEPING_BYTES = 1024  # For what autograd allocates by itself, such as the first tangent.


@dataclass(frozen=True)
class Call:
    joint: JointGraph
    symbols: Symbols
    activations: frozenset[int]  # Inputs that are neither weights nor the batch.
    updates: dict[int, int] = field(default_factory=dict)  # Inputs to update, and the workspace.

    def covers(self, other: Call) -> bool:
        return (
            (self.joint, self.activations) == (other.joint, other.activations)
            and self.updates.keys() == other.updates.keys()
            and all(size <= self.symbols[symbol] for symbol, size in other.symbols.items())
        )

    def bytes_of(self, node: Any) -> int:
        value = node.meta.get("val") if isinstance(node, fx.Node) else None
        return self.joint.bytes_of(value, self.symbols) if torch.is_tensor(value) else 0

    def held_bytes(self) -> int:
        """What lasts from its forward to the end of its backward, whatever the plan."""
        joint = self.joint
        kept = sum(self.bytes_of(joint.inputs[i]) for i in [*self.activations, *joint.changed])
        return (
            kept
            + _BOOKKEEPING_BYTES
            + _STATE_BYTES * (joint.is_random and joint.device.type == "cpu")
        )


@dataclass(frozen=True)
class Task:
    """What an operator of the planned graph stands for."""

    call: int
    kind: Literal["run", "update", "end_forward", "nothing"]
    node: fx.Node | None = None
    is_in_place: bool = False


class Step:
    def __init__(self, calls: Sequence[Call], works_in_place: bool) -> None:
        self._works_in_place = works_in_place
        self.calls, self.device = calls, calls[-1].joint.device
        self.tensors: dict[str, dict[str, Any]] = {}
        self.ops: list[dict[str, Any]] = []
        self.tasks: list[Task] = []
        self.modules: dict[str, str] = {}  # For each tensor.
        self.backward_starts: dict[int, int] = {}  # For each call: an index into `ops`.
        self._places: dict[tuple[int, fx.Node], int] = {}
        self._latest_random: list[int] = []
        self._forward_starts: list[int] = []
        self._results: dict[int, set[fx.Node]] = {}
        passed: list[str] = []
        for number in range(len(calls)):
            passed = self._add_forward(number, passed)
        kept = passed
        for number in reversed(range(len(calls))):
            passed, gradients = self._add_backward(number, passed)
            kept = kept + gradients
        scratch = self._tensor("copies of gradients", sum(map(self._copied_bytes, calls)), "")
        self._add(Task(0, "nothing"), "end", kept + passed, [], scratch=[scratch], effects=True)

    def graph(self) -> dict[str, Any]:
        return {"format": 1, "tensors": list(self.tensors.values()), "ops": self.ops}

    def _label(self, number: int, text: str) -> str:
        return f"{text} (graph {number})" if len(self.calls) > 1 else text

    def _tensor(self, name: str, size: int, module: str, **fields: Any) -> str:
        self.tensors.setdefault(name, {"name": name, "bytes": size, **fields})
        self.modules[name] = module
        return name

    def _name(self, number: int, node: fx.Node) -> str:
        module = private.module_of(self.calls[number].joint.producer_of(node) or node)
        return self._label(number, f"{module}/{node.name}" if module else node.name)

    def _value(self, number: int, owner: fx.Node) -> str:
        call, value = self.calls[number], owner.meta["val"]
        producer, size = call.joint.producer_of(owner), call.bytes_of(owner)
        shape = [private.evaluate(n, call.symbols) or 0 for n in value.shape]
        fields: dict[str, Any] = {"type": str(value.dtype).removeprefix("torch."), "shape": shape}
        if not producer and owner not in call.joint.tangents:
            # The planner would count a weight's bytes, but the capacity leaves them out.
            is_updated = any(call.joint.inputs[i] is owner for i in call.updates)
            fields["kind"], size = ("weight", 1) if is_updated else ("constant", size)
        return self._tensor(
            self._name(number, owner), size, private.module_of(producer or owner), **fields
        )

    def _values(self, number: int, values: Sequence[Any]) -> list[str]:
        return [self._value(number, owner) for owner in self.calls[number].joint.owners_of(values)]

    def _add(
        self, task: Task, name: str, inputs: list[str], outputs: list[str], **rest: Any
    ) -> int:
        self.ops.append({"name": name, "inputs": inputs, "outputs": outputs, **rest})
        self.tasks.append(task)
        return len(self.ops) - 1

    def _add_operator(self, number: int, op: Operator, start: int, runs_once: bool) -> None:
        """One whose result is returned is never recomputed, as the caller holds that tensor."""
        call, name = self.calls[number], self._name(number, op.node)
        module = private.module_of(op.node)
        inputs, workspace = (
            self._values(number, op.reads),
            costs.workspace_of(call.joint, op, call.symbols),
        )
        after = [start, *(self._places[number, earlier] for earlier in op.follows)]
        if op.is_random:
            # A rerun needs the generator's state from just before the first run.
            size = _STATE_BYTES * (call.joint.device.type == "cpu")
            inputs.append(self._tensor(f"{name}: state", size, module))
            workspace += size
            self._add(
                Task(number, "nothing"), inputs[-1], [], inputs[-1:], random=True, after=after
            )
            after = after + self._latest_random
            self._latest_random = [len(self.ops)]
        outputs = self._values(number, op.makes)
        replaced = overwritten_by(call.joint, op.node) if self._works_in_place else None
        if replaced in self._returned_owners(number) or not call.bytes_of(replaced):
            replaced = None
        self._places[number, op.node] = self._add(
            Task(number, "run", op.node),
            name,
            inputs,
            outputs,
            inplace=[[outputs[0], self._value(number, replaced)]] if replaced else [],
            type=str(op.node.target),
            scratch=[self._tensor(f"{name}: workspace", workspace, module)] if workspace else [],
            flops=costs.flops_of(op, call.symbols),
            after=after,
            effects=op.has_effects,
            random=runs_once,  # The planner never reruns a random operator.
        )

    def _returned_owners(self, number: int) -> set[fx.Node]:
        if number not in self._results:
            joint = self.calls[number].joint
            self._results[number] = set(joint.owners_of([*joint.outputs, *joint.gradients]))
        return self._results[number]

    def _is_side_output(self, number: int, owner: fx.Node) -> bool:
        """A small side output, such as a running mean, must not prevent recomputing its operator.
        So the one that the caller holds is planned as a separate copy."""
        call = self.calls[number]
        producer = call.joint.producer_of(owner)
        made = sum(map(call.bytes_of, call.joint.operators[producer].makes)) if producer else 0
        return _SIDE_OUTPUT_DIVISOR * call.bytes_of(owner) <= made

    def _run_once(self, number: int) -> set[fx.Node | None]:
        whole = (
            owner
            for owner in self._returned_owners(number)
            if not self._is_side_output(number, owner)
        )
        return set(map(self.calls[number].joint.producer_of, whole))

    def _kept_by_caller(
        self, number: int, values: Sequence[Any], name: str
    ) -> tuple[list[str], str]:
        """The tensors that the caller keeps. The last is the copy of all the side outputs."""
        owners = self.calls[number].joint.owners_of(values)
        side_outputs = {owner for owner in owners if self._is_side_output(number, owner)}
        copies = self._tensor(
            self._label(number, name), sum(map(self.calls[number].bytes_of, side_outputs)), ""
        )
        return [
            *(self._value(number, owner) for owner in owners if owner not in side_outputs),
            copies,
        ], copies

    def _add_forward(self, number: int, passed: list[str]) -> list[str]:
        call, run_once = self.calls[number], self._run_once(number)
        held = self._tensor(self._label(number, "inputs and bookkeeping"), call.held_bytes(), "")
        start = self._add(
            Task(number, "nothing"), self._label(number, "start"), passed, [held], effects=True
        )
        self._forward_starts.append(start)
        for op in call.joint.operators.values():
            if op.is_forward:
                self._add_operator(number, op, start, op.node in run_once)
        outputs = self._values(number, call.joint.outputs)
        kept, copies = self._kept_by_caller(number, call.joint.outputs, "small outputs")
        sources = [self._places[number, node] for node in call.joint.sources_of(call.joint.outputs)]
        after = sources + self._latest_random
        self._add(
            Task(number, "end_forward"),
            self._label(number, "end of forward"),
            outputs,
            [copies],
            after=after,
            effects=True,
        )
        return kept

    def _add_backward(self, number: int, passed: list[str]) -> tuple[list[str], list[str]]:
        """Returns the gradients that go on to an earlier call, and those that stay."""
        call, run_once = self.calls[number], self._run_once(number)
        joint, first = call.joint, len(self.ops)
        tangents = self._values(number, joint.tangents)
        start = self._add(
            Task(number, "nothing"), self._label(number, "backward"), passed, tangents, effects=True
        )
        self.backward_starts[number] = start
        due = self._updates_after(call)
        for op in [None, *(op for op in joint.operators.values() if not op.is_forward)]:
            if op:
                self._add_operator(number, op, start, op.node in run_once)
            for index in due.get(op and op.node, []):
                self._add_update(number, index, start)
        returned = [i for i in range(len(joint.gradients)) if i not in call.updates]
        onward, first_copies = self._kept_by_caller(
            number,
            [joint.gradients[i] for i in returned if i in call.activations],
            "small tangents",
        )
        staying, copies = self._kept_by_caller(
            number,
            [joint.gradients[i] for i in returned if i not in call.activations],
            "small gradients",
        )
        gradients = self._values(number, [joint.gradients[i] for i in returned])
        held = self.ops[self._forward_starts[number]]["outputs"]
        own = [at for (of, _), at in self._places.items() if of == number and at < first]
        after = own + list(range(first, len(self.ops)))
        self._add(
            Task(number, "nothing"),
            self._label(number, "done"),
            held + tangents + gradients,
            [first_copies, copies],
            after=after,
            effects=True,
        )
        return onward, staying

    @staticmethod
    def _updates_after(call: Call) -> dict[fx.Node | None, list[int]]:
        """Each update follows its gradient, and the last reader of its weight."""
        joint = call.joint
        last: dict[fx.Node, tuple[int, fx.Node]] = {}
        for place, op in enumerate(joint.operators.values()):
            if not op.is_forward:
                last |= {
                    owner: (place, op.node) for owner in op.reads if not joint.producer_of(owner)
                }
                last |= dict.fromkeys(op.makes, (place, op.node))
        due: dict[fx.Node | None, list[int]] = {}
        for index in call.updates:
            owners = joint.owners_of([joint.inputs[index], joint.gradients[index]])
            waits = [last[owner] for owner in owners if owner in last]
            due.setdefault(max(waits, key=lambda wait: wait[0])[1] if waits else None, []).append(
                index
            )
        return due

    def _add_update(self, number: int, index: int, start: int) -> None:
        call = self.calls[number]
        node = call.joint.inputs[index]
        weight, name = self._value(number, node), self._label(number, f"update of {node.name}")
        inputs = [weight, *self._values(number, [call.joint.gradients[index]])]
        scratch = [self._tensor(f"{name}: workspace", call.updates[index], "")]
        self._add(
            Task(number, "update", node),
            name,
            inputs,
            [weight],
            type="update",
            scratch=scratch,
            after=[start],
        )

    @staticmethod
    def _copied_bytes(call: Call) -> int:
        """Autograd copies a gradient that is shared, or that is not laid out as its weight is."""
        joint, seen, copied = call.joint, set(call.joint.tangents), 0
        for index, (weight, gradient) in enumerate(
            zip(joint.inputs, joint.gradients, strict=False)
        ):
            if index in call.updates or index in call.activations or not call.bytes_of(gradient):
                continue
            owners, value = set(joint.owners_of([gradient])), gradient.meta["val"]
            strides = zip(value.shape, value.stride(), weight.meta["val"].stride(), strict=False)
            numbers = [[private.evaluate(n, call.symbols) for n in row] for row in strides]
            if owners & seen or any(size > 1 and a != b for size, a, b in numbers):
                copied += call.bytes_of(weight)
            seen |= owners
        return copied
