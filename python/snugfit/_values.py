"""Python values to C values. ctypes would wrap or cut what does not fit, so all is checked here."""

import array
import ctypes
import math
import numbers
import operator
import os
import re
import sys
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from ._errors import InputError
from ._structs import ENUMS, NONE, UNSET

StrPath = str | os.PathLike[str]
Bytes = int | str
# Any sequence or array of integers. NumPy is optional, so its types cannot be named.
Integers = Iterable[Any]

LARGEST = 2**63 - 1
SMALLEST = -(2**63)


def integer(value: Any, what: str, least: int = 0, most: int = LARGEST) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise InputError(f"{what} must be an integer, not {value!r}") from None
    if number < least:
        raise InputError(f"{what} must be at least {least}, not {number}")
    if number > most:
        raise InputError(f"{what} must be at most {most}, not {number}")
    return number


def index(value: Any, what: str) -> int:
    return integer(value, what, 0, NONE - 1)


def real(value: Any, what: str, most: float = sys.float_info.max) -> float:
    if not isinstance(value, numbers.Real) or value < 0 or not value <= most:
        limit = "" if most == sys.float_info.max else f" to {most:.0f}"
        raise InputError(f"{what} must be a finite number from 0{limit}, not {value!r}")
    return float(value)


def byte_count(value: Any, what: str, least: int = 0) -> int:
    """An integer, or text as the command takes it, rounded down to a byte."""
    if isinstance(value, str):
        flags = re.IGNORECASE | re.ASCII
        if match := re.fullmatch(r"(\d{1,30}(?:\.\d{1,30})?) ?([kmgt])(b|i|ib|)", value, flags):
            base = 1000 if match[3].lower() == "b" else 1024
            value = math.floor(Fraction(match[1]) * base ** ("kmgt".index(match[2].lower()) + 1))
        elif match := re.fullmatch(r"0x([\da-f]{1,30})|(\d{1,30}) ?b?", value, flags):
            value = int(match[1], 16) if match[1] else int(match[2])
        else:
            raise InputError(
                f"{what} must be a number of bytes, such as 65536, '256KiB', '1.5MiB' or '2GB', "
                f"not {value!r}"
            )
    return integer(value, what, least, 2**62 - 1)


def text(value: Any, what: str) -> bytes:
    if not isinstance(value, str) or "\0" in value:
        raise InputError(f"{what} must be a string without NUL characters, not {value!r}")
    try:
        return value.encode()
    except UnicodeEncodeError:
        raise InputError(f"{what} must be valid Unicode, not {value!r}") from None


def optional_text(value: Any, what: str) -> bytes | None:
    return None if value is None else text(value, what)


def strings(value: str | Iterable[str], what: str) -> list[bytes]:
    return [text(one, what) for one in ([value] if isinstance(value, str) else value)]


def path(value: StrPath) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise InputError(f"a path cannot hold a NUL character: {value!r}")
    return encoded


def member(value: Any, what: str, enum: str) -> int:
    """None is the enum's first member."""
    if value is None:
        return 0
    known = [name for name in ENUMS[enum] if name != "default"]
    if value not in known:
        raise InputError(f"{what} must be one of {', '.join(known)}; not {value!r}")
    return ENUMS[enum].index(value)


def c_array(kind: Any, items: Iterable[Any]) -> Any:
    listed = list(items)
    return (kind * len(listed))(*listed)


def numpy_for(values: Any) -> Any:
    """NumPy, if `values` is an array of any library's. Whoever has one has imported it."""
    return sys.modules.get("numpy") if hasattr(values, "__array__") else None


def column(values: Any, what: str, *, signed: bool = False) -> tuple[Any, int]:
    """A pointer to 64-bit integers that keeps them alive, and their number."""
    kind, least = (ctypes.c_int64, SMALLEST) if signed else (ctypes.c_uint64, 0)
    if (numpy := numpy_for(values)) and not hasattr(values, "recordmask"):
        values = numpy.asarray(values)
        if values.ndim != 1:
            raise InputError(f"{what} must have one dimension, not the shape {values.shape}")
        if values.dtype.kind in "iu" and len(values):
            is_unsigned = values.dtype.kind == "u"
            if is_unsigned or not signed:
                extreme = values.argmax() if is_unsigned else values.argmin()
                integer(values[extreme], f"{what}[{extreme}]")
            values = numpy.require(values, "=u8" if is_unsigned else "=i8", "CA")
            return values.ctypes.data_as(ctypes.POINTER(kind)), len(values)
    listed = _listed(values, what)
    try:
        copy = array.array("q", listed)
        is_good = signed or min(listed, default=0) >= 0
    except (TypeError, OverflowError):
        is_good = False
    if not is_good:  # Slowly, to name the entry.
        copy = array.array("q", (integer(v, f"{what}[{i}]", least) for i, v in enumerate(listed)))
    return (kind * len(copy)).from_buffer(copy), len(copy)


def sparse_column(values: Any, what: str, count: int) -> tuple[Any, int]:
    """Likewise from a mapping of indices, or from entries of which some may be None."""
    if isinstance(values, Mapping):
        entries = [(integer(i, f"an index in {what}", 0, count - 1), v) for i, v in values.items()]
    elif numpy_for(values) and not hasattr(values, "recordmask") and values.dtype != object:
        return column(values, what)
    else:
        entries = list(enumerate(_listed(values, what)))
        count = len(entries)
    copy = array.array("Q", [UNSET]) * count
    for i, value in entries:
        if value is not None:
            copy[i] = integer(value, f"{what}[{i}]")
    return (ctypes.c_uint64 * count).from_buffer(copy), count


def _listed(values: Any, what: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a sequence of integers, not {type(values).__name__}")
    listed = values.tolist() if hasattr(values, "tolist") else values
    return listed if isinstance(listed, list) else list(listed)
