"""The heap simulator."""

from __future__ import annotations

import contextlib
import ctypes
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _structs as c
from . import _values as values
from ._calls import Handle, Watch, call, save
from ._errors import InputError, NoFitError
from ._library import lib
from ._options import SearchOptions, c_options, given
from ._values import Bytes, Integers, StrPath

if TYPE_CHECKING:
    from typing_extensions import Unpack

# From events, each a kind and a chunk, and the chunks' sizes, to the chunks' offsets.
Algorithm = Callable[[list[tuple[str, int]], list[int]], Integers]


@dataclass(frozen=True)
class Simulation:
    """`minimum` is the size of a heap without holes. `offsets` and `arenas` are by name."""

    offsets: dict[str, int] = field(repr=False)
    size: int
    minimum: int
    fragmentation: int
    arenas: dict[str, int] = field(default_factory=dict, repr=False)


def _c_algorithm(algorithm: Algorithm, watch: Watch) -> Any:
    def run(_context: int, pointer: Any, offsets: Any, _error: Any) -> int:
        job, kinds = pointer.contents, c.ENUMS["chunk_event_kind"]
        try:
            events = [(kinds[event.kind], event.chunk) for event in job.events[: job.event_count]]
            found, count = values.column(algorithm(events, job.sizes[: job.chunk_count]), "offsets")
            if count != job.chunk_count:
                raise InputError(f"the algorithm gave {count} offsets for {job.chunk_count} chunks")
            ctypes.memmove(offsets, found, count * ctypes.sizeof(ctypes.c_uint64))
        except BaseException as failure:
            watch.failures.append(failure)
            return c.ENUMS["status"].index("bad-input")
        return 0

    return c.HeapAlgorithm(run=c.HeapFn(run))


class Heap:
    """Say when each buffer is allocated and freed, then let an algorithm give out the offsets.

    A call that fails leaves the heap as it was.
    """

    def __init__(self) -> None:
        self._handle = Handle("heap")
        call(lib.snug_heap_create, None, self._handle.out)
        self._lock = threading.Lock()
        self._names: list[str] = []

    def alloc(self, name: str, size: Bytes) -> None:
        """Starts a buffer in a new chunk."""
        self._start(lib.snug_heap_alloc, name, values.byte_count(size, "size"))

    def share(self, name: str, other: str) -> None:
        """Starts a buffer in the chunk of `other`, which lives until its last buffer is freed."""
        self._start(lib.snug_heap_share, name, values.text(other, "a name"))

    def free(self, name: str) -> None:
        with self._alone():
            call(lib.snug_heap_free, self._handle, values.text(name, "a name"))

    def simulate(
        self,
        algorithm: str | Algorithm | None = None,
        *,
        alignment: Bytes | None = None,
        **options: Unpack[SearchOptions],
    ) -> Simulation:
        """Runs Snugfit's packer, a classic or your own function, and checks the offsets."""
        name = None if callable(algorithm) else algorithm
        settings, watch = c_options(
            given("simulate", options, SearchOptions, alignment=alignment, algorithm=name)
        )
        own = _c_algorithm(algorithm, watch) if callable(algorithm) else None
        result, offsets, arenas = c.HeapResult(), {}, {}

        def run(error: Any) -> int:
            with self._alone():
                status: int = lib.snug_heap_simulate(self._handle, own, settings, result, error)
                offset, arena = ctypes.c_uint64(), ctypes.c_uint32()
                for name in self._names:
                    if lib.snug_heap_get_chunk(self._handle, name.encode(), offset, None, None):
                        break  # The simulation failed, and `status` says why.
                    lib.snug_heap_get_arena(self._handle, name.encode(), arena, None)
                    offsets[name], arenas[name] = offset.value, arena.value
            return status

        def simulation() -> Simulation:
            return Simulation(offsets, result.size, result.minimum, result.fragmentation, arenas)

        try:
            watch.call(run)
        except NoFitError as no_fit:
            no_fit.best = simulation()
            raise
        return simulation()

    def save(self, *paths: StrPath) -> None:
        """Writes the events as a .trace, which the command and `plan` read."""
        with self._alone():
            model = Handle("model", self._handle)
            call(lib.snug_model_of_heap, self._handle, b"heap", model.out)
            save(lib.snug_model_save, model, None, paths=paths)

    def _start(self, function: Any, name: str, argument: object) -> None:
        with self._alone():
            call(function, self._handle, values.text(name, "a name"), argument)
            self._names.append(name)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        # Waiting would never end if the caller is the simulation's own callback.
        if not self._lock.acquire(blocking=False):
            raise RuntimeError("the heap is in use by another call")
        try:
            yield
        finally:
            self._lock.release()
