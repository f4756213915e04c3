"""Plans the memory of an ExecuTorch program.

    from snugfit.executorch import planning_pass

    program = edge.to_executorch(ExecutorchBackendConfig(memory_planning_pass=planning_pass()))

ExecuTorch is imported only when these functions run.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._offsets import algorithm

if TYPE_CHECKING:
    from executorch.exir.passes import MemoryPlanningPass

__all__ = ["algorithm", "planning_pass"]


def planning_pass(
    *, effort: int | None = None, reorder: bool = True, in_place: bool = True, **options: Any
) -> MemoryPlanningPass:
    """The value for ExecutorchBackendConfig's `memory_planning_pass`.

    It chooses the order of operators, the results that replace an operand, and the offsets.
    `effort` is as for snugfit.plan. The other options are MemoryPlanningPass's own.
    """
    from ._pass import PlanningPass

    return PlanningPass(effort, reorder, in_place, **options)
