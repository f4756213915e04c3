"""The manual's examples run, print what they show, and its links and lists are true.

A page's blocks run in order in one folder. `sh setup` and `fragment` mark those that cannot run
here, and a `text` block is a part of what the block before it prints.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
ENVIRONMENT = os.environ | {
    "PATH": f"{BUILD}{os.pathsep}{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": str(ROOT / "python"),
    "SNUGFIT_LIBRARY": str(BUILD / "libsnugfit.so"),
}


def run(folder, *command):
    done = subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
    return done.stdout


def run_c(folder, code):
    if "int main" not in code:
        code = f"#include <stdio.h>\n#include <snugfit/snugfit.h>\nint main(void) {{\n{code}}}\n"
    (folder / "example.c").write_text(code)
    linking = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lsnugfit"]
    run(folder, "cc", "-Wall", "-Werror", f"-I{ROOT / 'include'}", "example.c", *linking)
    return run(folder, "./a.out")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    for name in ("examples", "targets"):
        shutil.copytree(ROOT / name, tmp_path / name)
    (tmp_path / "build").symlink_to(BUILD)
    printed, program = "", ""
    for language, code in BLOCK.findall(page.read_text()):
        if language == "sh":
            printed = run(tmp_path, "sh", "-ec", code)
        elif language == "c":
            printed = run_c(tmp_path, code)
        elif language == "python":
            program += code  # A block may go on from those before it.
            printed = run(tmp_path, sys.executable, "-c", program)
        elif language == "text":
            assert code in printed


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^):]*)\)", BLOCK.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}


def test_the_manual_lists_every_header_and_names_no_other_function():
    headers = [path for path in (ROOT / "include/snugfit").glob("*.h") if path.stem != "snugfit"]
    table = (ROOT / "docs/compiler.md").read_text().partition("## Headers")[2]
    assert set(re.findall(r"\[(\w+\.h)\]", table)) == {path.name for path in headers}
    declared = "".join(path.read_text() for path in headers)
    for page in PAGES:
        assert all(name in declared for name in re.findall(r"`(snug_\w+)`", page.read_text()))
