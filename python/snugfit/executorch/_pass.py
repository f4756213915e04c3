"""A planning pass that first changes the order of operators and puts results in place."""

from __future__ import annotations

import functools
import itertools
from typing import Any

from executorch.exir.memory_planning import (
    MemoryPlanningAlgorithmSuite,
    collect_specs_from_nodes,
    update_all_tensors_lifetime,
)
from executorch.exir.passes import MemoryPlanningPass
from torch import fx

from .._pack import pack
from .._plan import plan
from ._offsets import assign_offsets
from ._program import Program


class PlanningPass(MemoryPlanningPass):  # type: ignore[misc]
    def __init__(self, effort: int | None, reorder: bool, in_place: bool, **options: Any) -> None:
        # The given and the new program are both packed, and ExecuTorch then asks for one again.
        self._pack = functools.cache(functools.partial(pack, effort=effort))
        self._offsets = functools.partial(assign_offsets, self._pack)
        super().__init__(MemoryPlanningAlgorithmSuite([self._offsets]), **options)
        self._effort, self._reorder, self._in_place = effort, reorder, in_place
        self._signature: Any = None

    def run(self, graph_module: fx.GraphModule, graph_signature: Any = None) -> Any:
        self._signature = graph_signature
        self._pack.cache_clear()
        return super().run(graph_module, graph_signature)

    def _set_alloc_node_spec(self, graph_module: fx.GraphModule) -> None:
        """The hook for rearranging: every node now has its specs, but no lifetimes yet."""
        super()._set_alloc_node_spec(graph_module)
        if self._signature and (self._reorder or self._in_place):
            self._rearrange(graph_module)

    def _rearrange(self, module: fx.GraphModule) -> None:
        """The program stays as it was unless that saves bytes and no arena grows."""
        program = Program(module.graph, self._signature, self._in_place)
        if not program.operators:
            return
        given, before = list(module.graph.nodes), self._arena_sizes(module)
        found = plan(program.graph(), effort=self._effort, keep_order=not self._reorder)
        order = [step.op for step in found.steps if step.op is not None]
        overwrites = program.overwrites_in(order)
        _put_in_order(program.nodes_in(order))
        for result, operand in overwrites:
            result.storage_base = operand
        after = self._arena_sizes(module)
        if after == before or any(new > old for new, old in zip(after, before, strict=True)):
            _put_in_order(given)
            for result, _ in overwrites:
                result.storage_base = None
        module.recompile()

    def _arena_sizes(self, module: fx.GraphModule) -> list[int]:
        timed = update_all_tensors_lifetime(module, self._signature)
        specs = collect_specs_from_nodes(
            module.graph.nodes,
            self._signature,
            ignore_graph_input=not self.alloc_graph_input,
            ignore_graph_output=not self.alloc_graph_output,
            ignore_mutable_buffers=not self.alloc_mutable_buffers or self.share_mutable_buffers,
            do_assertion=False,
        )
        sizes: list[int] = self._offsets(self.alignment, specs, module, self._signature).bufsizes
        for spec in timed:  # ExecuTorch only ever lengthens a lifetime.
            spec.lifetime = [None, None]
        return sizes


def _put_in_order(nodes: list[fx.Node]) -> None:
    for earlier, later in itertools.pairwise(nodes):
        if earlier.next is not later:
            earlier.append(later)
