"""Exceptions, with the library's messages."""

from typing import Any

from ._structs import ENUMS


class Error(Exception):
    """The base of Snugfit's exceptions."""


class InputError(Error, ValueError):
    """A bad model, number or option. In a text file, `line` and `column` count from 1."""

    line: int | None = None
    column: int | None = None
    excerpt: str | None = None


class FileError(Error, OSError):
    """A file could not be read or written."""


class NoFitError(Error):
    """Nothing that was found fits the capacity.

    `best` is the smallest result, if there is one. `proved` says that no search could do better.
    From `pack`, `conflict` lists buffers that cannot fit together even with no others there.
    """

    best: Any = None
    proved: bool = False
    conflict: tuple[int, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        # The error must reach the parent of a worker process, but a plan cannot go with it.
        return type(self), self.args, {"proved": self.proved, "conflict": self.conflict}


class FaultError(Error):
    """What was checked is unsound."""


class InternalError(Error):
    """Snugfit's own result failed its check and was withheld. Please report it."""


def decode(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


def exception_for(status: int, error: Any) -> Exception:
    name, message = ENUMS["status"][status], decode(error.message)
    if name in ("no-fit", "out-of-budget"):
        no_fit = NoFitError(message)
        no_fit.proved = name == "no-fit"
        return no_fit
    if name == "bad-input":
        bad = InputError(message)
        bad.line, bad.column = error.line or None, error.column or None
        bad.excerpt = decode(error.excerpt) or None
        return bad
    kinds = {"fault": FaultError, "io-error": FileError, "no-memory": MemoryError}
    exception: Exception = kinds.get(name, InternalError)(message)
    return exception
