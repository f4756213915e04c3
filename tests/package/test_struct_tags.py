"""A struct tag names one type in all of src, so that a search or debugger finds the right one."""

import re
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src"
NOT_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)


def tags_defined_in(text):
    return re.findall(r"\b(?:struct|union)\s+(\w+)\s*\{", NOT_CODE.sub(" ", text))


def test_only_definitions_are_counted():
    text = """
        typedef struct outer { struct inner
            { int a; } b; struct used *c; } outer;
        static const struct { char quote; } ANONYMOUS = {'"'}; union either { int a; };
        /* struct in_comment { */ const char *s = "struct in_string {";
        struct declared; struct used f(void) { return (struct literal){0}; }
    """
    assert tags_defined_in(text) == ["outer", "inner", "either"]


def test_no_struct_tag_is_defined_twice():
    files = defaultdict(list)
    for path in sorted(SOURCE.rglob("*.[ch]")):
        for tag in tags_defined_in(path.read_text()):
            files[tag].append(str(path.relative_to(SOURCE)))
    assert "snug_graph" in files
    assert {tag: paths for tag, paths in files.items() if len(paths) > 1} == {}
