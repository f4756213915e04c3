"""The C header compiles as C and as C++, and says what the plan says."""

import gzip
import os
import subprocess
from pathlib import Path

import pytest

from command import EXAMPLE_MODEL, arena_of, macro, plan_of, snugfit, write

C = [os.environ.get("CC", "cc"), "-x", "c", "-std=c99"]
CXX = [os.environ.get("CXX", "c++"), "-x", "c++", "-std=c++11"]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
HOSTILE = ['"; int x; "', "back\\", "*/ /*", "what??/", "two\nlines", "%n%s", "größe", "\x017"]

PRINT_TABLE = """
#define NET_WITH_BUFFERS
#include "arena.h"
#include "arena.h"
#include <stdio.h>
int main(void)
{
    for (size_t i = 0; i < NET_BUFFER_COUNT; i++)
        printf("%s|%zu|%zu|", net_buffers[i].name, net_buffers[i].offset, net_buffers[i].size);
    return 0;
}
"""
PRINT_SIZE = """
#include "arena.h"
#include <stdio.h>
int main(void) { printf("%u", PREFIX_TENSOR_BYTES); }
"""


def compile_and_run(compiler, program: str) -> str:
    subprocess.run([*compiler, *STRICT, write("main.src", program), "-o", "main"], check=True)
    return subprocess.run(["./main"], check=True, capture_output=True).stdout.decode()


@pytest.mark.parametrize("compiler", [C, CXX], ids=["c", "c++"])
def test_the_table_holds_hostile_names(compiler):
    tensors = [{"name": name, "bytes": 7, "kind": "input"} for name in HOSTILE]
    plan = plan_of(write("net.json", {"format": 1, "tensors": tensors, "ops": []}), "-o", "arena.h")
    expected = "".join("{name}|{offset}|{size}|".format(**buffer) for buffer in plan["buffers"])
    assert [buffer["name"] for buffer in plan["buffers"]] == HOSTILE
    assert compile_and_run(compiler, PRINT_TABLE) == expected


@pytest.mark.parametrize(
    ("file_name", "prefix"),
    [
        ("My Model (v2).tflite", "MY_MODEL_V2"),
        ("3d-pose.tflite", "MODEL_3D_POSE"),
        ("_3d.tflite", "MODEL_3D"),
        ("__x__*.tflite", "X"),
        ("模型.tflite", "MODEL"),
        ("net_0.25.tflite", "NET_0_25"),
        ("net.tflite.gz", "NET"),
        ("-", "MODEL"),
    ],
)
def test_the_macros_are_named_after_the_input(file_name, prefix):
    model = gzip.compress(EXAMPLE_MODEL.read_bytes())
    plan = plan_of(write(file_name, model), "-o", "arena.h", stdin=model)
    program = PRINT_SIZE.replace("PREFIX", prefix)
    assert compile_and_run(C, program) == str(arena_of(plan))


def test_the_macros_agree_with_the_plan():
    plan = plan_of(EXAMPLE_MODEL, "-o", "arena.h", "--reserve=1KiB", "--align=64")
    assert macro("arena.h", "ARENA_BYTES") == arena_of(plan) + 1024
    assert macro("arena.h", "ARENA_ALIGNMENT") == 64
    assert macro("arena.h", "INPUT_0_OFFSET") == plan["buffers"][plan["inputs"][0]]["offset"]
    assert macro("arena.h", "OUTPUT_0_OFFSET") == plan["buffers"][plan["outputs"][0]]["offset"]


def test_without_a_reserve_no_macro_claims_to_be_the_whole_arena():
    snugfit("plan", EXAMPLE_MODEL, "-o", "arena.h")
    assert "ARENA_BYTES" not in Path("arena.h").read_text()


PRINT_STEPS = """
#define NET_WITH_BUFFERS
#include "arena.h"
#include <stdio.h>
int main(void)
{
    for (const struct net_step *step = net_steps; step < net_steps + NET_STEP_COUNT; step++) {
        printf("%ld:", step->op);
        for (size_t i = 0; i < step->reads + step->writes + step->scratch; i++) {
            long buffer = net_operands[step->first_operand + i];
            printf("%s", buffer < 0 ? "-" : net_buffers[buffer].name);
        }
        printf(" ");
    }
}
"""


@pytest.mark.parametrize("compiler", [C, CXX], ids=["c", "c++"])
def test_the_steps_give_the_order_and_every_operand(compiler):
    kinds = {"x": "input", "w": "constant", "s": "plain", "h": "plain", "y": "output"}
    tensors = [{"name": name, "bytes": 8, "kind": kind} for name, kind in kinds.items()]
    ops = [
        {"inputs": ["h"], "outputs": ["y"]},
        {"inputs": ["x", "w"], "outputs": ["h"], "scratch": ["s"]},
    ]
    plan_of(write("net.json", {"format": 1, "tensors": tensors, "ops": ops}), "-o", "arena.h")
    assert compile_and_run(compiler, PRINT_STEPS) == "1:x-hs 0:hy "
