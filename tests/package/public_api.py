"""Describes the public interface as it is now, one promise a line."""

import ast
import dataclasses
import inspect
import itertools
import re
import subprocess
from pathlib import Path

import snugfit
import snugfit.executorch
from snugfit import _options

ROOT = Path(__file__).parents[2]
# The library hands these to callbacks, one at a time, so they may gain fields.
FOR_CALLBACKS = {"snug_progress", "snug_interval", "snug_stretch", "snug_chunk_life"}
MADE_BY_CALLERS = {"Gap", "Graph", "Heap", "Sharing", "Tie"}
# These are read and not imported, since the tests' environment lacks their frameworks.
FOR_FRAMEWORKS = [
    ("torch/_backend.py", "backend"),
    ("torch/_backend.py", "explain"),
    ("jax/_jit.py", "jit"),
]


def output_of(*command) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def headers_in(include: Path) -> str:
    text = "".join(path.read_text() for path in sorted(include.glob("snugfit/*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def tidy(declaration: str) -> str:
    """On one line, and without the names of parameters."""
    declaration = " ".join(declaration.split())
    return re.sub(r"(?<=\w) \w+(?=[,)])|(?<=\*)\w+(?=,|\)(?!\())", "", declaration)


def fields_of(body: str):
    for declaration in (" ".join(one.split()) for one in body.split(";")[:-1]):
        if function := re.search(r"\(\*(\w+)\)", declaration):
            yield function[1], tidy(declaration)
            continue
        base, declarators = re.fullmatch(r"((?:const )?\w+) (.*)", declaration).groups()
        for one in declarators.split(", "):
            yield re.search(r"(\w+)(\[\d+\])?$", one)[1], f"{base} {one}"


def evaluated(expressions: list[str], include: Path, folder: Path) -> dict[str, int]:
    prints = "".join(f'printf("%lld\\n", (long long)({one}));\n' for one in expressions)
    source = folder / "probe.c"
    source.write_text(
        f"#include <snugfit/snugfit.h>\n#include <stdio.h>\nint main(void) {{{prints}}}"
    )
    output_of("cc", f"-I{include}", source, "-o", folder / "probe")
    return dict(zip(expressions, map(int, output_of(folder / "probe").split()), strict=True))


def of_c(include: Path, folder: Path) -> tuple[list[str], list[str]]:
    """Also returns the lines that a struct may have had before it grew."""
    text = headers_in(include)
    bodies = re.findall(r"struct (snug_\w+) \{(.*?)\}", text, re.DOTALL)
    structs = {name: dict(fields_of(body)) for name, body in bodies}
    enums = re.findall(r"enum (\w*) ?\{(.*?)\}", text, re.DOTALL)
    members = [(enum, one) for enum, body in enums for one in re.findall(r"^ +(\w+)", body, re.M)]
    macros = re.findall(r"^#define (SNUG_(?!API|VERSION)\w+) +(.*)", text, re.MULTILINE)
    numbers = [name for name, _ in macros if not name.endswith("_INIT")]
    values = evaluated(
        [*numbers, *(member for _, member in members), *(f"sizeof({name})" for name in structs)]
        + [f"offsetof({name}, {field})" for name in structs for field in structs[name]],
        include,
        folder,
    )
    lines = [f"function {tidy(one)}" for one in re.findall(r"^SNUG_API ([^;]*);", text, re.M)]
    lines += [f"type {tidy(one)}" for one in re.findall(r"^typedef ([^;{]*\));", text, re.M)]
    lines += [f"macro {name} = {values[name]}" for name in numbers]
    lines += [f"macro {name}" for name, _ in macros if name not in numbers]
    lines += [f"enum {enum or '-'}: {member} = {values[member]}" for enum, member in members]
    outgrown = []
    handed_out = FOR_CALLBACKS | set(re.findall(r"^SNUG_API const (\w+) \*", text, re.MULTILINE))
    for name, fields in structs.items():
        offsets = {field: values[f"offsetof({name}, {field})"] for field in fields}
        size = values[f"sizeof({name})"]
        lines += [f"struct {name}: {fields[field]} at {offsets[field]}" for field in fields]
        if "struct_size" in fields:
            # A new field must not lie in the old padding, where older callers leave anything.
            lines.append(f"struct {name}: may end after {[*fields][-1]}, at {size}")
            pairs = itertools.pairwise(fields)
            outgrown += [f"struct {name}: may end after {a}, at {offsets[b]}" for a, b in pairs]
        elif name not in handed_out:
            lines.append(f"struct {name}: never grows past {len(fields)} fields in {size} bytes")
    return lines, outgrown


def of_library():
    listed = output_of("nm", "--dynamic", "--defined-only", ROOT / "build" / "libsnugfit.so")
    return [f"symbol {name}" for name in re.findall(r" (snug_\w+)$", listed, re.MULTILINE)]


def of_command():
    for verb in ("plan", "compile", "check", "convert", "shard"):
        described = output_of(ROOT / "build" / "snugfit", verb, "--help").split(
            "\nCommon options:\n"
        )[1]
        for flag, value in re.findall(r"^  (-[-\w]+)( [A-Z]+\b)?", described, re.MULTILINE):
            yield f"command {verb} {flag}{' VALUE' if value else ''}"


def unpacked_by(function) -> list[str]:
    """The keywords of its `**options`, also in its overloads."""
    source = inspect.getsource(inspect.getmodule(function))
    groups = re.findall(rf"def {function.__name__}\((?:(?!->).)*Unpack\[(\w+)\]", source, re.DOTALL)
    return sorted({key for group in groups for key in getattr(_options, group).__annotations__})


def of_function(name: str, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    spread = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    required = [p.name for p in parameters if p.default is p.empty and p.kind not in spread]
    yield f"python {name}({', '.join(required)})"
    for place, one in enumerate(parameters):
        default = "" if one.default is one.empty else f" = {one.default!r}"
        if one.kind is one.VAR_KEYWORD:
            yield from (f"python {name}: keyword {key}" for key in unpacked_by(function))
        elif one.kind is one.KEYWORD_ONLY:
            yield f"python {name}: keyword {one.name}{default}"
        else:
            star = "*" if one.kind in spread else ""
            yield f"python {name}: argument {place}, {star}{one.name}{default}"


def of_class(name: str, kind: type):
    yield from (
        f"python {name} is {base.__name__}" for base in kind.__mro__[1:] if base.__name__[0] != "_"
    )
    own = [base for base in kind.__mro__ if base.__module__.startswith("snugfit")]
    members = {member for base in own for member in vars(base)}
    if dataclasses.is_dataclass(kind):
        members |= {field.name for field in dataclasses.fields(kind)}
    for base in own:
        if code := getattr(vars(base).get("__init__"), "__code__", None):
            source = inspect.getsource(code) if Path(code.co_filename).exists() else ""
            members |= set(re.findall(r"self\.(\w+)", source))
    for member in sorted(one for one in members if one[0] != "_"):
        if inspect.isfunction(getattr(kind, member, None)):
            yield from of_function(f"{name}.{member}", getattr(kind, member))
        else:
            yield f"python {name}.{member}"
    if name in MADE_BY_CALLERS:
        yield from of_function(name, kind)


def of_python():
    for name in snugfit.__all__:
        thing = getattr(snugfit, name)
        yield from (of_class if inspect.isclass(thing) else of_function)(name, thing)
    for name in ("planning_pass", "algorithm"):
        yield from of_function(f"executorch.{name}", getattr(snugfit.executorch, name))
    for module, name in FOR_FRAMEWORKS:
        tree = ast.parse((ROOT / "python/snugfit" / module).read_text())
        (found,) = (node for node in tree.body if getattr(node, "name", None) == name)
        for one in ast.walk(found.args):
            if isinstance(one, ast.arg):
                one.annotation = None
        yield f"python {Path(module).parent}.{name}({ast.unparse(found.args)})"
