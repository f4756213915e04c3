"""Chooses the shardings of a traced function's arguments, results and inner values."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
from jax.extend import core
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from .._errors import NoFitError
from .._shard import shard
from ._axes import LETTERS, axes_of
from ._flat import Equation, Flat, Value, flops_of, read
from ._loop import Loop, Step, While, loop_of


@dataclass(frozen=True)
class Split:
    modelled_bytes: int
    shardings: dict[Value, NamedSharding]


class Splitter:
    """The function as a graph to shard. A loop's body appears once, with all trips' flops."""

    def __init__(self, traced: Any, mesh: Mesh, effort: int | None) -> None:
        self._mesh, self._effort = Mesh(mesh.devices, mesh.axis_names), effort
        names = [name for name, size in mesh.shape.items() if size > 1] or [*mesh.axis_names]
        self._groups = [
            g for g in (names[:1], names[1:2], names[2:]) if g
        ]  # The solver takes 3 axes.
        self._traced, self._flat = traced, Flat(traced.jaxpr)
        self._tensors: dict[Value, dict[str, Any]] = {}
        self._ops: list[dict[str, Any]] = []
        self._inner: list[Value] = []
        for value in self._flat.inputs:
            self._name(value, "weight")
        self._steps = self._add(self._flat.equations, 1)
        self._results = self._add_results()

    def _name(self, value: Value, kind: str = "value") -> str:
        shape, name = [*_shape_of(value)], str(len(self._tensors))
        kind = kind if value.constant is None else "constant"
        size = value.bytes if hasattr(value.aval, "dtype") else 0
        tensor = {"name": name, "bytes": size, "shape": shape, "kind": kind}
        return str(self._tensors.setdefault(value, tensor)["name"])

    def _op(
        self,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        axes: tuple[list[str], list[str]],
        flops: float = 0,
    ) -> None:
        given = [
            (v, x)
            for v, x in zip(inputs, axes[0], strict=False)
            if v.constant is None or _shape_of(v)
        ]
        self._ops.append(
            {
                "inputs": [self._name(value) for value, _ in given],
                "outputs": [self._name(value) for value in outputs],
                "axes": f"{','.join(letters for _, letters in given)}->{','.join(axes[1])}",
                "flops": flops,
            }
        )

    def _pass(self, sources: Sequence[Value], target: Value) -> None:
        """Adds a copy. A scan's stack has one more dimension than its slices, never split."""
        shapes = [_shape_of(value) for value in [*sources, target]]
        own = LETTERS[: min(map(len, shapes))]
        *given, made = (own.rjust(len(shape), "_") for shape in shapes)
        self._op(sources, [target], (given, [made]))

    def _add(self, equations: Sequence[Equation], trips: int) -> list[Step]:
        steps: list[Step] = []
        for equation in equations:
            loop = loop_of(equation)
            steps.append(loop or equation)
            if loop:
                self._add_loop(loop, trips)
            elif equation.outputs:
                shapes = ([*map(_shape_of, side)] for side in (equation.inputs, equation.outputs))
                axes = axes_of(equation.eqn, *shapes)
                self._op(equation.inputs, equation.outputs, axes, flops_of(equation.eqn) * trips)
                is_opaque = bool([*core.jaxprs_in_params(equation.eqn.params)])
                self._inner += [v for v in equation.outputs if _shape_of(v) and not is_opaque]
        return steps

    def _add_loop(self, loop: Loop | While, trips: int) -> None:
        equation = loop.equation
        for outer, inner in zip(loop.operands, loop.body.inputs, strict=True):
            self._pass([outer], inner)
        loop.steps = self._add(loop.body.equations, trips * loop.trips)
        for at, (outer, inner) in enumerate(zip(equation.outputs, loop.body.outputs, strict=True)):
            # A carried value must end an iteration in the layout in which it began.
            self._pass(
                [inner, *(loop.body.inputs[own] for own in loop.carried[at : at + 1])], outer
            )

    def _add_results(self) -> list[Value]:
        """As in JAX, a result takes the first donated argument of its shape and type."""
        given = zip(self._flat.inputs, jax.tree.leaves(self._traced.args_info), strict=True)
        donors = [value for value, info in given if info.donated]
        results = []
        for value in self._flat.outputs:
            alike = (
                d
                for d in donors
                if (d.aval.shape, d.aval.dtype) == (value.aval.shape, value.aval.dtype)
            )
            results.append(next(alike, None) or Value(value.aval))
            donors = [donor for donor in donors if donor is not results[-1]]
            self._name(results[-1], "output")
            if value is not results[-1]:
                self._pass([value], results[-1])
        return results

    def split(self, capacity: int | None) -> Split:
        """The fastest shardings that are estimated to fit, or else the smallest found."""
        graph = {"format": 1, "tensors": [*self._tensors.values()], "ops": self._ops}
        sizes = [math.prod(self._mesh.shape[name] for name in group) for group in self._groups]
        while True:
            try:
                found = shard(graph, devices=sizes, capacity=capacity, effort=self._effort)
            except NoFitError as failure:
                if failure.best is None:  # The arguments alone are too large.
                    capacity = 2 * (capacity or 1)
                    continue
                found = failure.best
            break
        names = (tensor["name"] for tensor in json.loads(found.to_bytes())["graph"]["tensors"])
        layouts = dict(zip(names, found.layouts, strict=True))
        wanted = [*self._flat.inputs, *self._results, *self._inner]
        chosen = {value: layouts[self._name(value)] for value in wanted}
        # JAX cannot name a partial sum, so XLA decides where that is added up.
        shardings = {v: self._sharding(v, x) for v, x in chosen.items() if "partial" not in x}
        return Split(found.plan.size, shardings)

    def _sharding(self, value: Value, layout: Sequence[Any]) -> NamedSharding:
        names: list[tuple[str, ...]] = [()] * len(_shape_of(value))
        for group, axis in zip(self._groups, layout, strict=True):
            if isinstance(axis, int):
                names[axis] += tuple(group)
        return NamedSharding(self._mesh, PartitionSpec(*(own or None for own in names)))

    def apply(self, split: Split) -> tuple[Any, dict[str, Any]]:
        """The function with those shardings, and the options that `jax.jit` needs for it."""
        arguments = jax.tree.structure(self._traced.args_info[0])
        results = jax.tree.structure(self._traced.out_info)

        def function(*args: Any) -> Any:
            for value in self._inner:
                value.sharding = split.shardings.get(value)
            known = dict(zip(self._flat.inputs, jax.tree.leaves(args), strict=True))
            for step in self._steps:
                step.run(known)
            return jax.tree.unflatten(results, read(known, self._flat.outputs))

        return function, {
            "in_shardings": jax.tree.unflatten(
                arguments, map(split.shardings.get, self._flat.inputs)
            ),
            "out_shardings": jax.tree.unflatten(results, map(split.shardings.get, self._results)),
        }


def _shape_of(value: Value) -> tuple[int, ...]:
    return tuple(getattr(value.aval, "shape", ()))
