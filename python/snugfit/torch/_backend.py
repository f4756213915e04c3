"""The backend for torch.compile."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import torch
from torch import fx

from .. import _values as values
from .._errors import InputError
from . import _costs as costs
from . import _private as private
from ._explanation import Explanation
from ._joint import JointGraph
from ._program import compiled
from ._runner import Runner
from ._schedule import Settings, schedule_near
from ._updates import Updater


class Backend:
    """What `backend` returns. All graphs that it compiles share its capacity."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def __call__(self, module: fx.GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
        return private.differentiate(module, inputs, self._split, self._infer)

    def _split(self, module: fx.GraphModule, forward_count: int, changed: list[int]) -> Any:
        joint = JointGraph(module, forward_count, changed)
        return functools.partial(self._runner.forward, joint), self._runner.backward

    def _infer(self, graph: fx.GraphModule) -> private.Boxed:
        def run(arguments: list[Any]) -> Any:
            return graph.forward(*arguments)

        return compiled(run) if self._runner.uses_inductor else run

    def explain(self) -> Explanation:
        """The plan of the latest step."""
        if not self._runner.latest:
            raise InputError(
                "no step has run yet: call backward first, or use snugfit.torch.explain"
            )
        return Explanation(self._runner.latest.schedule, self._runner.settings)


def backend(
    capacity: int | str | None = None,
    *,
    kernels: Literal["eager", "inductor"] = "eager",
    optimizer: torch.optim.Optimizer | None = None,
    effort: int | None = None,
    flops_per_byte: float | None = None,
    cache: bool = True,
) -> Backend:
    """A backend whose steps stay within `capacity` bytes, beside the weights and the batch.

    Without a capacity it only reorders. If nothing fits, the step raises NoFitError. With an
    `optimizer`, the backward updates each parameter as soon as it has its gradient.
    """
    if kernels not in ("eager", "inductor"):
        raise InputError(f"kernels must be 'eager' or 'inductor', not {kernels!r}")
    if optimizer and kernels != "eager":
        raise InputError("an optimizer goes only with eager kernels")
    settings = Settings(
        capacity=None if capacity is None else values.byte_count(capacity, "capacity"),
        effort=None if effort is None else values.integer(effort, "effort", 0, 9),
        flops_per_byte=None
        if flops_per_byte is None
        else values.real(flops_per_byte, "flops_per_byte", 1e6),
        caches=cache,
    )
    return Backend(Runner(settings, kernels == "inductor", optimizer and Updater(optimizer)))


_shared_backend = functools.cache(backend)


def by_name(
    module: fx.GraphModule, inputs: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """For torch.compile(backend="snugfit", options={"capacity": ...}). Equal options share one."""
    return _shared_backend(**dict(sorted((options or {}).items())))(module, inputs)


def explain(
    model: Callable[..., Any],
    *batch: Any,
    report: values.StrPath | None = None,
    **options: Any,
) -> Explanation:
    """Plans a step of `model(*batch)`, with the options of `backend`, and can write its report.

    It runs the forward once and saves nothing. A module's buffers and the random state stay as
    they were. If nothing fits, it describes the smallest plan.
    """
    own = backend(**options)
    runner = own._runner
    runner.only_traces = True
    buffers = list(model.buffers()) if isinstance(model, torch.nn.Module) else []
    before = [buffer.clone() for buffer in buffers]
    tensors = [x for x in private.tree_leaves(batch) if torch.is_tensor(x)]
    with costs.forked_rng(tensors[0].device if tensors else torch.device("cpu")):
        try:
            outputs = torch.compile(model, backend=own)(*batch)
        finally:
            for buffer, old in zip(buffers, before, strict=True):
                buffer.data.copy_(old)
        if not runner.pending():
            raise InputError("nothing that the model returns needs a gradient")
        step = runner.step_of(runner.calls_of(runner.pending()))
    del outputs
    explanation = Explanation(
        schedule_near(step, runner.settings.capacity, runner.settings), runner.settings
    )
    if report:
        explanation.save(report)
    return explanation
