"""The package's declarations against the headers, as the C compiler reads them."""

import ctypes
import re
import subprocess
from pathlib import Path

import pytest

from snugfit import _library, _structs

INCLUDE = Path(__file__).parents[2] / "include"
HEADERS = re.sub(
    r"/\*.*?\*/", "", "".join(p.read_text() for p in INCLUDE.glob("snugfit/*.h")), flags=re.DOTALL
)
STRUCTS = {name: kind for name, kind in _structs.TYPES.items() if hasattr(kind, "_fields_")}
SCALARS = {
    "bool": "bool",
    "i8": "int8_t",
    "u32": "uint32_t",
    "u64": "uint64_t",
    "i64": "int64_t",
    "size": "size_t",
    "float": "float",
    "double": "double",
    "void": "void",
}


def body(keyword, name):
    return re.search(rf"{keyword} snug_{name} \{{(.*?)\}}", HEADERS, re.DOTALL)[1]


def members(enum):
    return re.findall(r"SNUG_\w+", body("enum", enum))


def c_types(kind):
    """The C types that a field may have, or none if only its size can be told."""
    if hasattr(kind, "contents"):
        return [f"{one} {const}*" for one in c_types(kind._type_) for const in ("", "const")]
    if kind in STRUCTS.values():
        return [f"snug_{kind.__name__}"]
    if kind is ctypes.c_char_p:
        return ["const char *"]
    return [spelt for name, spelt in SCALARS.items() if _structs.TYPES[name] is kind]


def claims():
    yield f"SNUG_NONE == {_structs.NONE}u && SNUG_UNSET == {_structs.UNSET}u"
    yield f"SNUG_BROADCAST == {_structs.BROADCAST} && SNUG_PARTIAL == {_structs.PARTIAL}"
    for enum in _structs.ENUMS:
        yield f"sizeof(snug_{enum}) == {ctypes.sizeof(_structs.TYPES['enum'])}"
        yield from (f"{member} == {value}" for value, member in enumerate(members(enum)))
    for name, struct in STRUCTS.items():
        yield f"sizeof(snug_{name}) == {ctypes.sizeof(struct)}"
        for field, kind in struct._fields_:
            value = f"((snug_{name} *)0)->{field}"
            yield f"offsetof(snug_{name}, {field}) == {getattr(struct, field).offset}"
            yield f"sizeof({value}) == {ctypes.sizeof(kind)}"
            if types := c_types(kind):
                yield " || ".join(f"_Generic({value}, {one}: 1, default: 0)" for one in types)


def test_sizes_offsets_types_and_values_are_the_compilers(tmp_path):
    lines = [f'_Static_assert({claim}, "{claim}");' for claim in claims()]
    probe = tmp_path / "probe.c"
    probe.write_text("\n".join(["#include <snugfit/snugfit.h>", *lines, ""]))
    command = ["cc", "-std=c11", "-fsyntax-only", f"-I{INCLUDE}", probe]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", STRUCTS)
def test_no_field_is_missing(name):
    plain = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", body("struct", name), flags=re.DOTALL)
    declared = re.findall(r"(\w+)(?:\[\d+\])?[,;]", plain)
    assert [field for field, _ in STRUCTS[name]._fields_] == declared


@pytest.mark.parametrize("enum", _structs.ENUMS)
def test_enums_have_the_headers_members_in_order(enum):
    for member, name in zip(members(enum), _structs.ENUMS[enum], strict=True):
        assert member.endswith("_" + name.upper().replace("-", "_"))


def spelling(declaration):
    """A C type in the words of the package's prototypes."""
    base, stars = re.search(r"(?!const\b)\b\w+", declaration)[0], declaration.count("*")
    name = {spelt: name for name, spelt in SCALARS.items()}.get(base, base.removeprefix("snug_"))
    if name in _structs.ENUMS:
        return "enum"
    if stars and (name == "void" or name not in _structs.TYPES):
        name, stars = "text" if name == "char" else "pointer", stars - 1
    return name + "*" * stars


def test_prototypes_are_the_headers():
    for result, name, *parameters in map(str.split, _library.PROTOTYPES.strip().splitlines()):
        found = re.search(rf"SNUG_API ([^(;]*)\bsnug_{name}\((.*?)\);", HEADERS, re.DOTALL)
        declared = [spelling(one) for one in found[2].split(",") if one != "void"]
        assert (name, result, parameters) == (name, spelling(found[1]), declared)
