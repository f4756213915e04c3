"""Offsets for the tensors of an ExecuTorch program, whose lifetimes are given."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from .._errors import InputError
from .._pack import Packing, pack

if TYPE_CHECKING:
    from executorch.exir.memory_planning import MemoryAlgoResult
    from executorch.exir.tensor import TensorSpec

_DEFAULT_ARENA = 1


def algorithm(
    alignment: int,
    specs: Iterable[TensorSpec],
    graph_module: Any,
    graph_signature: Any,
    extra_padding: int = 0,
    *,
    effort: int | None = None,
) -> MemoryAlgoResult:
    """An entry for MemoryPlanningAlgorithmSuite's `algo_list`."""
    packer = functools.partial(pack, effort=effort)
    return assign_offsets(packer, alignment, specs, graph_module, graph_signature, extra_padding)


def assign_offsets(
    packer: Callable[..., Packing],
    alignment: int,
    specs: Iterable[TensorSpec],
    graph_module: Any,
    graph_signature: Any,
    extra_padding: int = 0,
) -> MemoryAlgoResult:
    """`packer` is called like snugfit.pack, with hashable arguments."""
    from executorch.exir.memory_planning import MemoryAlgoResult, SpecAllocResult, greedy

    specs = list(specs)
    # Bodies of cond, map and the like have the bottom of each arena. Their results stay there
    # after they return, so that room is never free.
    sizes = list(getattr(graph_module, "input_mem_buffer_sizes", None) or ())
    arenas = _arenas_of(specs, alignment)
    sizes += [0] * (max([_DEFAULT_ARENA, *arenas]) + 1 - len(sizes))
    greedy_result = functools.cache(
        lambda: greedy(alignment, specs, graph_module, graph_signature, extra_padding)
    )
    places = {}
    for arena, blocks in arenas.items():
        packing = packer(
            tuple(block.first for block in blocks),
            tuple(block.last + 1 for block in blocks),
            tuple(block.size for block in blocks),
            alignment=alignment,
        )
        floor = -(-sizes[arena] // alignment) * alignment
        offsets = [floor + offset for offset in packing.offsets]
        size = floor + packing.size + extra_padding
        # Greedy takes quadratic time, so it runs only where it could win. It starts right above
        # the bodies, even where their padding leaves that unaligned.
        may_win = packing.size > packing.lower_bound and floor == sizes[arena]
        if may_win and greedy_result().bufsizes[arena] < size:
            offsets = [greedy_result().spec_dict[block.owner].mem_offset for block in blocks]
            size = greedy_result().bufsizes[arena]
        sizes[arena] = size
        for block, offset in zip(blocks, offsets, strict=True):
            for spec, distance in block.members:
                # ExecuTorch's verifier wants tensors that share bytes to be in one object.
                places[spec] = SpecAllocResult(arena, 0, offset + distance)
    return MemoryAlgoResult(places, sizes)


class _Block:
    """A tensor that owns its storage, and the aliases in it. `last` is inclusive."""

    def __init__(self, owner: TensorSpec) -> None:
        self.owner = owner
        self.size: int = owner.allocated_memory
        self.first, self.last = owner.lifetime
        self.members: list[tuple[TensorSpec, int]] = []

    def add(self, spec: TensorSpec, distance: int, alignment: int) -> None:
        if distance % alignment or not 0 <= distance <= self.size - spec.allocated_memory:
            raise InputError(
                f"a tensor of {spec.allocated_memory} bytes cannot lie {distance} bytes into a "
                f"base of {self.size}, with an alignment of {alignment}"
            )
        self.first = min(self.first, spec.lifetime[0])
        self.last = max(self.last, spec.lifetime[1])
        self.members.append((spec, distance))


def _arenas_of(specs: Sequence[TensorSpec], alignment: int) -> dict[int, list[_Block]]:
    for spec in specs:
        spec.realign(alignment)
    blocks = {spec: _Block(spec) for spec in specs if spec.storage_base is None}
    for spec in specs:
        owner, distance = _owner_of(spec)
        if owner not in blocks:
            raise InputError(
                "a tensor lies in one that is not planned, such as an input under "
                "alloc_graph_input=False"
            )
        blocks[owner].add(spec, distance, alignment)
    arenas: dict[int, list[_Block]] = {}
    for owner, block in blocks.items():
        arenas.setdefault(_DEFAULT_ARENA if owner.mem_id is None else owner.mem_id, []).append(
            block
        )
    return arenas


def _owner_of(spec: TensorSpec) -> tuple[TensorSpec, int]:
    distance, seen = 0, set()
    while spec.storage_base is not None:
        if spec in seen:
            raise InputError("a tensor lies in its own storage: storage_base forms a cycle")
        seen.add(spec)
        distance += spec.storage_base_offset
        spec = spec.storage_base
    return spec, distance
