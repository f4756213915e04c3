"""Compiles a function in several ways, and keeps the one that XLA says fits with least work."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax

from . import _hook as hook
from ._mesh import Splitter
from ._scans import Scans

_RERUN_TRIES = 5
_SPLIT_TRIES = 4
_HOPELESS = 1.1  # XLA's packing does not explain a miss by more than this.


@dataclass(frozen=True)
class Way:
    function: Any
    compiled: Any

    @property
    def argument_bytes(self) -> int:
        return int(self.compiled.memory_analysis().argument_size_in_bytes)

    @functools.cached_property
    def bytes(self) -> int:
        memory = self.compiled.memory_analysis()
        made = memory.temp_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
        return self.argument_bytes + int(made)


def _smallest(*ways: Way) -> Way:
    return min(ways, key=lambda way: way.bytes)


def _sharded(array: Any, sharding: Any) -> Any:
    return array.update(sharding=sharding)


class Search:
    """For one function and its arguments. If nothing fits, it gives the smallest way."""

    def __init__(
        self,
        function: Callable[..., Any],
        options: dict[str, Any],
        call: tuple[tuple[Any, ...], dict[str, Any]],
        effort: int | None,
    ) -> None:
        self._function, self._options, self._effort = function, options, effort
        self._args, self._kwargs = call
        self._plain = jax.jit(function, **options)
        self._ways: dict[tuple[int | None, int | None, bool], Way] = {}
        self._keeps_transfers = True

    @functools.cached_property
    def plain(self) -> Way:
        return Way(self._plain, self._plain.lower(*self._args, **self._kwargs).compile())

    def without_reruns(self, capacity: int | None) -> Way:
        """Plain jit's way if it fits, or else the smaller of that and a reordering."""
        is_enough = capacity is not None and self.plain.bytes <= capacity
        return self.plain if is_enough else _smallest(self.plain, self._way(None))

    def within(self, capacity: int | None) -> Way:
        """Keeps XLA's overlap of transfers with other work, unless nothing fits that way."""
        way = self._within(capacity)
        if capacity is None or way.bytes <= capacity or "-start(" not in way.compiled.as_text():
            return way
        self._keeps_transfers = False
        return _smallest(way, self._within(capacity))

    def _within(self, capacity: int | None) -> Way:
        best, least = self.without_reruns(capacity), None
        if capacity is None or best.bytes <= capacity:
            return best
        jaxpr = self._plain.trace(*self._args, **self._kwargs).jaxpr
        if choices := range(len(Scans(jaxpr).choices)):
            first = bisect.bisect_left(choices, True, key=lambda n: self._way(n).bytes <= capacity)
            if first in choices:
                return self._way(first)
            if self._way(choices[-1]).bytes < best.bytes:
                best, least = self._way(choices[-1]), choices[-1]
        arena = capacity - best.argument_bytes
        for _ in range(_RERUN_TRIES if arena > 0 else 0):
            latest = self._way(least, max(arena, 0))
            best = _smallest(best, latest)
            if not capacity < latest.bytes <= _HOPELESS * capacity:
                break
            arena -= max(latest.bytes - capacity, arena // 200)
        return best

    def over(self, mesh: Any, capacity: int | None) -> Way:
        """Chooses shardings. Where XLA's figure is over, the estimate's limit falls as much."""
        splitter = Splitter(self._plain.trace(*self._args), mesh, self._effort)
        tried: list[Search] = []
        asked = None
        for _ in range(_SPLIT_TRIES):
            split = splitter.split(asked)
            function, shardings = splitter.apply(split)
            # A call passes sharded arrays. JAX would compile again if these were not like them.
            args = jax.tree.map(_sharded, self._args, shardings["in_shardings"])
            function = functools.wraps(self._function)(function)
            tried.append(Search(function, self._options | shardings, (args, {}), self._effort))
            way = tried[-1].without_reruns(capacity)
            if capacity is None or way.bytes <= capacity:
                return way
            if asked is not None and split.modelled_bytes > asked:
                break
            asked = int(split.modelled_bytes * min(capacity / way.bytes, 0.95))
        return min(tried, key=lambda one: one.without_reruns(capacity).bytes).within(capacity)

    def _way(self, choice: int | None, arena: int | None = None) -> Way:
        """With that choice of residuals for its loops, and with reruns if there is an `arena`."""
        key = choice, arena, self._keeps_transfers
        if key not in self._ways:
            self._ways[key] = self._compile(choice, arena)
        return self._ways[key]

    def _compile(self, choice: int | None, arena: int | None) -> Way:
        own = self._function  # Through `self`, the result would keep the arguments alive.

        @functools.wraps(own, updated=())
        def planned(*args: Any, **kwargs: Any) -> Any:
            if choice is None:
                return own(*args, **kwargs)
            trace = jax.make_jaxpr(lambda: own(*args, **kwargs), return_shape=True)
            jaxpr, shapes = trace()
            scans = Scans(jaxpr)
            return jax.tree.unflatten(jax.tree.structure(shapes), scans.run(scans.choices[choice]))

        planned.__name__ = hook.marked(planned.__name__, self._effort, arena, self._keeps_transfers)
        function = jax.jit(planned, **self._options)
        return Way(function, function.lower(*self._args, **self._kwargs).compile())
