"""The drop-in for `jax.jit`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax

from .. import _values as values
from .._errors import InputError, NoFitError
from . import _hook as hook
from ._search import Search, Way

_NOT_WITH_A_MESH = {"in_shardings", "out_shardings", "static_argnums", "static_argnames"}


class Lowered:
    """What `Jitted.lower` returns. Its other attributes are those of plain jit's."""

    def __init__(self, plain: Any, choose: Callable[[], Way]) -> None:
        self._plain, self._choose = plain, choose

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plain, name)

    def compile(self) -> Any:
        """A `jax.stages.Compiled`, or NoFitError."""
        return self._choose().compiled


class Jitted:
    """What `jit` returns. It plans once for each kind of arguments."""

    def __init__(
        self,
        function: Callable[..., Any],
        capacity: int | None,
        mesh: Any,
        effort: int | None,
        options: dict[str, Any],
    ) -> None:
        self.__name__ = type(function).__name__
        functools.update_wrapper(self, function, updated=())
        self._function, self._capacity, self._mesh, self._effort = function, capacity, mesh, effort
        self._options, self._plain = options, jax.jit(function, **options)
        self._chosen: dict[Any, Way] = {}

    def lower(self, *args: Any, **kwargs: Any) -> Lowered:
        return Lowered(self._plain.lower(*args, **kwargs), lambda: self._way_for(args, kwargs))

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves((args, kwargs))):
            return self._plain(*args, **kwargs)  # It is part of its caller's program.
        way = self._way_for(args, kwargs)
        if self._mesh is not None:
            return way.function(*jax.device_put(args, way.compiled.input_shardings[0]))
        return way.function(*args, **kwargs)

    def _way_for(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Way:
        if self._mesh is not None:
            if kwargs:
                raise InputError("with a mesh, give the arguments by position")
            args = jax.tree.map(_unplaced, args)
        leaves = jax.tree.leaves((args, kwargs))
        places = (leaf.sharding if getattr(leaf, "committed", False) else None for leaf in leaves)
        key = self._plain.trace(*args, **kwargs).jaxpr, *places
        if key not in self._chosen:
            self._chosen[key] = self._search(
                Search(self._function, self._options, (args, kwargs), self._effort)
            )
        return self._chosen[key]

    def _search(self, search: Search) -> Way:
        capacity = self._capacity
        way = search.within(capacity) if self._mesh is None else search.over(self._mesh, capacity)
        if capacity is not None and way.bytes > capacity:
            raise NoFitError(
                f"no plan was found for {self.__name__} in {capacity:,} bytes; the least that XLA "
                f"compiled takes {way.bytes:,}, of which the arguments take {way.argument_bytes:,}"
            )
        return way


def _unplaced(array: Any) -> Any:
    aval = array if isinstance(array, jax.ShapeDtypeStruct) else jax.typeof(array)
    return jax.ShapeDtypeStruct(aval.shape, aval.dtype, weak_type=aval.weak_type)


def jit(
    function: Callable[..., Any],
    capacity: int | str | None = None,
    *,
    mesh: Any = None,
    effort: int | None = None,
    **options: Any,
) -> Jitted:
    """As `jax.jit`, which gets the other options, but one device needs at most `capacity` bytes.

    Those are its arguments, temporaries and outputs, less what is donated. Without a capacity it
    only reorders. If nothing fits, compiling raises NoFitError. With a `mesh` it also chooses the
    shardings.
    """
    hook.register()
    if mesh is not None and (clash := sorted(_NOT_WITH_A_MESH & options.keys())):
        raise InputError(f"{clash[0]} does not go with a mesh")
    limit = None if capacity is None else values.byte_count(capacity, "capacity")
    effort = None if effort is None else values.integer(effort, "effort", 0, 9)
    if mesh is not None:
        options["keep_unused"] = True  # So that every argument has a sharding.
    return Jitted(function, limit, mesh, effort, options)
