"""A jaxpr with its calls inlined, whose equations can be run one by one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from jax.extend import core, source_info_util
from jax.lax import with_sharding_constraint

_CALLS = ("jit", "remat2", "checkpoint", "closed_call", "custom_jvp_call", "custom_vjp_call")
_FREE = ("reshape", "sharding_constraint", "squeeze")


@dataclass(eq=False)
class Value:
    aval: Any
    constant: Any = None
    producer: Equation | None = None
    sharding: Any = None  # A constraint to apply to it, if any.

    @property
    def bytes(self) -> int:
        return int(self.aval.size * self.aval.dtype.itemsize)


@dataclass(eq=False)
class Equation:
    eqn: Any
    inputs: list[Value]
    outputs: list[Value]

    def run(self, known: dict[Value, Any]) -> None:
        eqn, info = self.eqn, self.eqn.source_info
        parameters = eqn.primitive.get_bind_params(eqn.params)
        scopes = source_info_util.current_name_stack() + info.name_stack
        with source_info_util.user_context(info.traceback, name_stack=scopes), eqn.ctx.manager:
            results = eqn.primitive.bind(*read(known, self.inputs), **parameters)
        results = results if eqn.primitive.multiple_results else [results]
        for value, result in zip(self.outputs, results, strict=True):
            is_free = value.sharding is None
            known[value] = result if is_free else with_sharding_constraint(result, value.sharding)


def read(known: dict[Value, Any], values: Iterable[Value]) -> list[Any]:
    return [known[value] if value.constant is None else value.constant for value in values]


class Flat:
    def __init__(self, jaxpr: Any) -> None:
        self.equations: list[Equation] = []
        self.inputs = [Value(var.aval) for var in jaxpr.invars]
        self.outputs = self._inline(jaxpr, self.inputs)

    def _inline(self, jaxpr: Any, inputs: Sequence[Value]) -> list[Value]:
        values = dict(zip(jaxpr.invars, inputs, strict=True))
        values |= {v: Value(v.aval, c) for v, c in zip(jaxpr.constvars, jaxpr.consts, strict=True)}

        def values_of(atoms: Iterable[Any]) -> list[Value]:
            return [
                Value(a.aval, a.val) if isinstance(a, core.Literal) else values[a] for a in atoms
            ]

        for eqn in jaxpr.eqns:
            if _is_plain_call(eqn):
                callee = eqn.params.get("jaxpr") or eqn.params["call_jaxpr"]
                outputs = self._inline(callee, values_of(eqn.invars))
            else:
                equation = Equation(eqn, values_of(eqn.invars), [])
                outputs = equation.outputs = [
                    Value(var.aval, producer=equation) for var in eqn.outvars
                ]
                self.equations.append(equation)
            values.update(zip(eqn.outvars, outputs, strict=True))
        return values_of(jaxpr.outvars)


def _is_plain_call(eqn: Any) -> bool:
    """Whether it can be inlined. A call with its own shardings or layouts cannot."""
    placed = [*eqn.params.get("in_shardings", ()), *eqn.params.get("out_shardings", ())]
    laid_out = [*eqn.params.get("in_layouts", ()), *eqn.params.get("out_layouts", ())]
    return (
        eqn.primitive.name in _CALLS
        and all(type(sharding).__name__ == "UnspecifiedValue" for sharding in placed)
        and not any(laid_out)
    )


def flops_of(eqn: Any) -> float:
    if eqn.primitive.name in _FREE:
        return 0
    made = sum(getattr(var.aval, "size", 0) for var in eqn.outvars)
    numbers = eqn.params.get("dimension_numbers")
    if eqn.primitive.name == "dot_general":
        return float(2 * made * math.prod(eqn.invars[0].aval.shape[axis] for axis in numbers[0][0]))
    if eqn.primitive.name == "conv_general_dilated":
        kernel = eqn.invars[1].aval
        return float(2 * made * kernel.size / max(kernel.shape[numbers.rhs_spec[0]], 1))
    inner = sum(flops_of(own) for jaxpr in core.jaxprs_in_params(eqn.params) for own in jaxpr.eqns)
    read_once = max((getattr(var.aval, "size", 0) for var in eqn.invars), default=0)
    return float(inner * eqn.params.get("length", 1) or max(made, read_once))
