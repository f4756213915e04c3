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

_STATIC = {"static_argnums", "static_argnames"}
_NOT_WITH_A_MESH = {"in_shardings", "out_shardings", *_STATIC}


class Lowered:
    """What `Jitted.lower` returns. Its other attributes are those of plain jit's."""

    def __init__(self, plain: Any, choose: Callable[[], Way]) -> None:
        self._plain, self._choose = plain, choose

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plain, name)

    def compile(self) -> Any:
        """A `jax.stages.Compiled`, or NoFitError."""
        return self._choose().compiled


@jax.tree_util.register_static
class _Signature:
    """Stands for one entry in the tracing cache of `jax.jit`. It is equal only to itself."""


def _signature_finder(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A jitted function that returns a new `_Signature` whenever JAX would trace `function` again.

    JAX's own fast dispatch thus compares shapes, types, static arguments and settings for us.
    """

    @functools.wraps(function, updated=())  # JAX finds static arguments by the parameters' names.
    def find(*args: Any, **kwargs: Any) -> _Signature:
        return _Signature()

    find.__name__ = "snugfit_signature"  # So that JAX's logs do not take it for the function.
    return jax.jit(find, **{key: options[key] for key in _STATIC & options.keys()})


class Jitted:
    """What `jit` returns. It plans once for each combination of argument types and shardings."""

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
        self._signature_of = _signature_finder(function, options)
        self._chosen: dict[Any, Way] = {}  # By jaxpr and shardings.
        self._callables: dict[Any, Callable[..., Any]] = {}  # By signature and shardings.

    def lower(self, *args: Any, **kwargs: Any) -> Lowered:
        return Lowered(self._plain.lower(*args, **kwargs), lambda: self._way_for(args, kwargs))

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        leaves = jax.tree.leaves((args, kwargs))
        if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            return self._plain(*args, **kwargs)  # It is part of its caller's program.
        key = self._signature_of(*args, **kwargs), *map(_sharding_of, leaves)
        call = self._callables.get(key)
        if call is None:
            way = self._way_for(args, kwargs)
            call = way.function if self._mesh is None else _resharding(way, leaves)
            self._callables[key] = call
        return call(*args, **kwargs)

    def _way_for(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Way:
        if self._mesh is not None:
            if kwargs:
                raise InputError("with a mesh, give the arguments by position")
            args = jax.tree.map(_unplaced, args)
        leaves = jax.tree.leaves((args, kwargs))
        key = self._plain.trace(*args, **kwargs).jaxpr, *map(_sharding_of, leaves)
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


def _sharding_of(leaf: Any) -> Any:
    """None if JAX is free to place it."""
    is_placed = getattr(leaf, "committed", False) or isinstance(leaf, jax.ShapeDtypeStruct)
    return leaf.sharding if is_placed else None


def _resharding(way: Way, leaves: list[Any]) -> Callable[..., Any]:
    """A function that takes arguments sharded as `leaves` are, and moves them as `way` needs."""
    wanted = jax.tree.leaves(way.compiled.input_shardings[0])
    misplaced = [at for at, leaf in enumerate(leaves) if _sharding_of(leaf) != wanted[at]]

    def call(*args: Any) -> Any:
        flat, tree = jax.tree.flatten(args)
        moved = jax.device_put([flat[at] for at in misplaced], [wanted[at] for at in misplaced])
        for at, array in zip(misplaced, moved, strict=True):
            flat[at] = array
        return way.function(*jax.tree.unflatten(tree, flat))

    return call if misplaced else way.function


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
