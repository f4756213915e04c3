"""Calls into the library: who owns a handle, how a failure is raised, and how Ctrl-C gets in."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from . import _structs as c
from . import _values as values
from ._errors import InputError, exception_for
from ._library import lib

# Seconds for which Ctrl-C waits for a search to stop. A greedy pass over a huge input takes longer.
_PATIENCE = 0.5


class Handle:
    """Owns a C object. There is no way to free it but to drop the last reference, and whatever
    points into it holds one, as its `owner`."""

    def __init__(self, kind: str | None, owner: object = None, address: int | None = None) -> None:
        """With no `kind`, the object is a part of its owner's."""
        self._as_parameter_ = self.pointer = ctypes.c_void_p(address)
        self._destroy = getattr(lib, f"snug_{kind}_destroy") if kind else None
        self.owner = owner
        self.sources: dict[str, str] = {}  # Files that it came from, which no output may replace.

    def __bool__(self) -> bool:
        return bool(self.pointer)

    def __del__(self) -> None:
        if self._destroy and self.pointer:
            self._destroy(self.pointer)
            self.pointer.value = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("Snugfit's objects cannot be pickled or copied deeply; use save()")

    @property
    def out(self) -> Any:
        """For the call that makes the object. It keeps the handle alive while that runs."""
        out = ctypes.pointer(self.pointer)
        out.handle = self  # type: ignore[attr-defined]
        return out


def call(function: Any, *arguments: Any) -> None:
    error = c.Error()
    if status := function(*arguments, error):
        raise exception_for(status, error)


@dataclass(frozen=True)
class Progress:
    """Where a search stands. `best` is None before the first result."""

    best: int | None
    lower_bound: int
    seconds: float


class Watch:
    """Runs long calls so that Ctrl-C stops them.

    Python raises KeyboardInterrupt in the main thread, and ctypes swallows what a callback raises,
    even before its first line. So the call runs on another thread, while the main one waits.
    """

    def __init__(self, progress: Callable[[Progress], object] | None = None) -> None:
        self.failures: list[BaseException] = []
        failures = self.failures  # Not through self, or the callback would make a cycle.

        def report(_context: int, pointer: Any) -> bool:
            if failures or progress is None:
                return not failures
            now = pointer.contents
            best = None if now.best == c.UNSET else now.best
            try:
                return progress(Progress(best, now.lower_bound, now.seconds)) is not False
            except BaseException as failure:
                failures.append(failure)
                return False

        self.callback = c.ProgressFn(report)

    def call(self, function: Any, *arguments: Any) -> None:
        """No variable holds what it raises: that cycle would keep the caller's data alive."""
        error, status, done = c.Error(), 0, threading.Event()

        def work() -> None:
            nonlocal status
            try:
                status = function(*arguments, error)
            except BaseException as failure:
                self.failures.append(failure)
            finally:
                done.set()

        if threading.current_thread() is threading.main_thread():
            self._wait_for(threading.Thread(target=work, name="snugfit"), done)
        else:
            work()
        if self.failures:
            raise self.failures.pop()
        if status:
            raise exception_for(status, error)

    def _wait_for(self, worker: threading.Thread, done: threading.Event) -> None:
        try:
            worker.start()
            # A signal that is delivered to another thread does not end a wait.
            while not done.wait(0.1):
                pass
        except BaseException:
            self.failures.append(KeyboardInterrupt())
            # A worker that is late ends alone; it holds all that it uses.
            if worker.is_alive():
                done.wait(_PATIENCE)
            raise


def written(function: Any, *arguments: Any, output: str) -> bytes:
    """Gathers what one of the snug_*_write functions gives."""
    pieces: list[bytes] = []

    def take(_context: int, data: int, size: int) -> bool:
        try:
            pieces.append(ctypes.string_at(data, size))
        except MemoryError:
            return False
        return True

    Watch().call(
        function, *arguments, values.member(output, "output", "output"), c.SinkFn(take), None
    )
    return b"".join(pieces)


def _protect_sources(handle: object, path: bytes) -> None:
    while isinstance(handle, Handle):
        for what, source in handle.sources.items():
            with contextlib.suppress(OSError):
                if os.path.samefile(path, source):
                    reason = f"this output would replace the {what}"
                    raise InputError(f"{os.fsdecode(path)}: cannot write it: {reason}")
        handle = handle.owner


def save(
    function: Any,
    *arguments: Any,
    paths: Iterable[values.StrPath],
    extra: Sequence[bytes | None] = (),
) -> None:
    """`extra` are single paths that the function takes after the list."""
    encoded = values.c_array(ctypes.c_char_p, map(values.path, paths))
    if not encoded and not any(extra):
        raise TypeError("save() needs at least one path")
    for path in filter(None, [*encoded, *extra]):
        _protect_sources(arguments[0], path)
    call(function, *arguments, encoded, len(encoded), *extra)
