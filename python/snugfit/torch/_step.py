"""A training step as a graph to plan.

A step is one or more calls of pieces: all their forwards, and then their backwards in reverse.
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
from ._piece import Operator, Piece
from ._private import Symbols

_ASIDE_SHARE = 64
_STATE_BYTES = 5056  # Of the CPU's generator.
_BOOKKEEPING_BYTES = 1024  # For what autograd allocates by itself, such as the first tangent.


@dataclass(frozen=True)
class Call:
    piece: Piece
    symbols: Symbols
    activations: frozenset[int]  # Inputs that are neither weights nor the batch.
    updates: dict[int, int] = field(default_factory=dict)  # Inputs to update, and the workspace.

    def covers(self, other: Call) -> bool:
        return (
            (self.piece, self.activations) == (other.piece, other.activations)
            and self.updates.keys() == other.updates.keys()
            and all(size <= self.symbols[symbol] for symbol, size in other.symbols.items())
        )

    def bytes_of(self, node: Any) -> int:
        value = node.meta.get("val") if isinstance(node, fx.Node) else None
        return self.piece.bytes_of(value, self.symbols) if torch.is_tensor(value) else 0

    def held_bytes(self) -> int:
        """What lasts from its forward to the end of its backward, whatever the plan."""
        piece = self.piece
        kept = sum(self.bytes_of(piece.inputs[i]) for i in [*self.activations, *piece.changed])
        return (
            kept
            + _BOOKKEEPING_BYTES
            + _STATE_BYTES * (piece.is_random and piece.device.type == "cpu")
        )


@dataclass(frozen=True)
class Task:
    """What an operator of the graph stands for. A turn is where the call's forward has returned."""

    call: int
    kind: Literal["run", "update", "turn", "nothing"]
    node: fx.Node | None = None
    is_in_place: bool = False


class Step:
    def __init__(self, calls: Sequence[Call], works_in_place: bool) -> None:
        self._works_in_place = works_in_place
        self.calls, self.device = calls, calls[-1].piece.device
        self.tensors: dict[str, dict[str, Any]] = {}
        self.ops: list[dict[str, Any]] = []
        self.tasks: list[Task] = []
        self.modules: dict[str, str] = {}  # For each tensor.
        self.resumes: dict[int, int] = {}  # For each call: the operator that starts its backward.
        self._places: dict[tuple[int, fx.Node], int] = {}
        self._latest_random: list[int] = []
        self._entries: list[int] = []
        self._results: dict[int, set[fx.Node]] = {}
        passed: list[str] = []
        for number in range(len(calls)):
            passed = self._add_forward(number, passed)
        lasting = passed
        for number in reversed(range(len(calls))):
            passed, gradients = self._add_backward(number, passed)
            lasting = lasting + gradients
        scratch = self._tensor("copies of gradients", sum(map(self._copied_bytes, calls)), "")
        self._add(Task(0, "nothing"), "end", lasting + passed, [], scratch=[scratch], effects=True)

    def graph(self) -> dict[str, Any]:
        return {"format": 1, "tensors": list(self.tensors.values()), "ops": self.ops}

    def _label(self, number: int, text: str) -> str:
        return f"{text} (graph {number})" if len(self.calls) > 1 else text

    def _tensor(self, name: str, size: int, module: str, **fields: Any) -> str:
        self.tensors.setdefault(name, {"name": name, "bytes": size, **fields})
        self.modules[name] = module
        return name

    def _name(self, number: int, node: fx.Node) -> str:
        module = private.module_of(self.calls[number].piece.maker_of(node) or node)
        return self._label(number, f"{module}/{node.name}" if module else node.name)

    def _value(self, number: int, owner: fx.Node) -> str:
        call, value = self.calls[number], owner.meta["val"]
        maker, size = call.piece.maker_of(owner), call.bytes_of(owner)
        shape = [private.evaluate(n, call.symbols) or 0 for n in value.shape]
        fields: dict[str, Any] = {"type": str(value.dtype).removeprefix("torch."), "shape": shape}
        if not maker and owner not in call.piece.tangents:
            # A weight lies in the arena, which is not what the capacity counts.
            is_updated = any(call.piece.inputs[i] is owner for i in call.updates)
            fields["kind"], size = ("weight", 1) if is_updated else ("constant", size)
        return self._tensor(
            self._name(number, owner), size, private.module_of(maker or owner), **fields
        )

    def _values(self, number: int, values: Sequence[Any]) -> list[str]:
        return [self._value(number, owner) for owner in self.calls[number].piece.owners_of(values)]

    def _add(
        self, task: Task, name: str, inputs: list[str], outputs: list[str], **rest: Any
    ) -> int:
        self.ops.append({"name": name, "inputs": inputs, "outputs": outputs, **rest})
        self.tasks.append(task)
        return len(self.ops) - 1

    def _add_operator(self, number: int, op: Operator, start: int, is_final: bool) -> None:
        """One whose result is handed out runs once, as the caller keeps that very tensor."""
        call, name = self.calls[number], self._name(number, op.node)
        module = private.module_of(op.node)
        inputs, workspace = (
            self._values(number, op.reads),
            costs.workspace_of(call.piece, op, call.symbols),
        )
        after = [start, *(self._places[number, earlier] for earlier in op.follows)]
        if op.is_random:
            # A rerun needs the generator's state from just before the first run.
            size = _STATE_BYTES * (call.piece.device.type == "cpu")
            inputs.append(self._tensor(f"{name}: state", size, module))
            workspace += size
            self._add(
                Task(number, "nothing"), inputs[-1], [], inputs[-1:], random=True, after=after
            )
            after = after + self._latest_random
            self._latest_random = [len(self.ops)]
        outputs = self._values(number, op.makes)
        replaced = overwritten_by(call.piece, op.node) if self._works_in_place else None
        if replaced in self._handed_out(number) or not call.bytes_of(replaced):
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
            random=is_final,
        )

    def _handed_out(self, number: int) -> set[fx.Node]:
        if number not in self._results:
            piece = self.calls[number].piece
            self._results[number] = set(piece.owners_of([*piece.outputs, *piece.gradients]))
        return self._results[number]

    def _is_aside(self, number: int, owner: fx.Node) -> bool:
        """A small further result, such as a running mean, must not keep its operator from running
        again. What the caller keeps of it counts as a copy."""
        call = self.calls[number]
        maker = call.piece.maker_of(owner)
        made = sum(map(call.bytes_of, call.piece.operators[maker].makes)) if maker else 0
        return _ASIDE_SHARE * call.bytes_of(owner) <= made

    def _finals(self, number: int) -> set[fx.Node | None]:
        whole = (owner for owner in self._handed_out(number) if not self._is_aside(number, owner))
        return set(map(self.calls[number].piece.maker_of, whole))

    def _hand_out(self, number: int, values: Sequence[Any], name: str) -> tuple[list[str], str]:
        """The tensors that the caller keeps, of which the last stands for all that are asides."""
        owners = self.calls[number].piece.owners_of(values)
        asides = {owner for owner in owners if self._is_aside(number, owner)}
        copies = self._tensor(
            self._label(number, name), sum(map(self.calls[number].bytes_of, asides)), ""
        )
        return [
            *(self._value(number, owner) for owner in owners if owner not in asides),
            copies,
        ], copies

    def _add_forward(self, number: int, passed: list[str]) -> list[str]:
        call, finals = self.calls[number], self._finals(number)
        held = self._tensor(self._label(number, "inputs and bookkeeping"), call.held_bytes(), "")
        start = self._add(
            Task(number, "nothing"), self._label(number, "start"), passed, [held], effects=True
        )
        self._entries.append(start)
        for op in call.piece.operators.values():
            if op.is_forward:
                self._add_operator(number, op, start, op.node in finals)
        outputs = self._values(number, call.piece.outputs)
        kept, copies = self._hand_out(number, call.piece.outputs, "small outputs")
        sources = [self._places[number, node] for node in call.piece.sources_of(call.piece.outputs)]
        after = sources + self._latest_random
        self._add(
            Task(number, "turn"),
            self._label(number, "turn"),
            outputs,
            [copies],
            after=after,
            effects=True,
        )
        return kept

    def _add_backward(self, number: int, passed: list[str]) -> tuple[list[str], list[str]]:
        """Returns the gradients that go on to an earlier call, and those that stay."""
        call, finals = self.calls[number], self._finals(number)
        piece, first = call.piece, len(self.ops)
        tangents = self._values(number, piece.tangents)
        start = self._add(
            Task(number, "nothing"), self._label(number, "backward"), passed, tangents, effects=True
        )
        self.resumes[number] = start
        due = self._updates_after(call)
        for op in [None, *(op for op in piece.operators.values() if not op.is_forward)]:
            if op:
                self._add_operator(number, op, start, op.node in finals)
            for index in due.get(op and op.node, []):
                self._add_update(number, index, start)
        handed = [i for i in range(len(piece.gradients)) if i not in call.updates]
        onward, first_copies = self._hand_out(
            number, [piece.gradients[i] for i in handed if i in call.activations], "small tangents"
        )
        staying, copies = self._hand_out(
            number,
            [piece.gradients[i] for i in handed if i not in call.activations],
            "small gradients",
        )
        gradients = self._values(number, [piece.gradients[i] for i in handed])
        held = self.ops[self._entries[number]]["outputs"]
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
        piece = call.piece
        last: dict[fx.Node, tuple[int, fx.Node]] = {}
        for place, op in enumerate(piece.operators.values()):
            if not op.is_forward:
                last |= {owner: (place, op.node) for owner in op.reads if not piece.maker_of(owner)}
                last |= dict.fromkeys(op.makes, (place, op.node))
        due: dict[fx.Node | None, list[int]] = {}
        for index in call.updates:
            owners = piece.owners_of([piece.inputs[index], piece.gradients[index]])
            waits = [last[owner] for owner in owners if owner in last]
            due.setdefault(max(waits, key=lambda wait: wait[0])[1] if waits else None, []).append(
                index
            )
        return due

    def _add_update(self, number: int, index: int, start: int) -> None:
        call = self.calls[number]
        node = call.piece.inputs[index]
        weight, name = self._value(number, node), self._label(number, f"update of {node.name}")
        inputs = [weight, *self._values(number, [call.piece.gradients[index]])]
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
        piece, seen, copied = call.piece, set(call.piece.tangents), 0
        for index, (weight, gradient) in enumerate(
            zip(piece.inputs, piece.gradients, strict=False)
        ):
            if index in call.updates or index in call.activations or not call.bytes_of(gradient):
                continue
            owners, value = set(piece.owners_of([gradient])), gradient.meta["val"]
            strides = zip(value.shape, value.stride(), weight.meta["val"].stride(), strict=False)
            numbers = [[private.evaluate(n, call.symbols) for n in row] for row in strides]
            if owners & seen or any(size > 1 and a != b for size, a, b in numbers):
                copied += call.bytes_of(weight)
            seen |= owners
        return copied
