"""Past a stated limit the refusal is quick and small; below it, no shape takes quadratic time."""

import gzip
import json
import resource
import sys
import zlib

import pytest

from command import PROGRAM, ROOT, refusal, row, snugfit, write

sys.path.append(str(ROOT / "bench"))
from extreme_files import FORMATS
from extreme_shapes import SHAPES, Program
from scaling import TARGET

pytestmark = pytest.mark.skipif(
    b"__asan_init" in PROGRAM.read_bytes(), reason="the sanitizers need more space and time"
)

MOST_NAME_BYTES = 65536


def confine():
    """As `ulimit -v` and `ulimit -t` do. CPU time, unlike a timeout, ignores a busy machine."""
    resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (3, 3))


def quick_refusal(*arguments, **settings):
    return refusal("plan", *arguments, preexec_fn=confine, **settings)


def quick_plan(*arguments):
    options = "--json", "--effort=0", "--threads=1"
    return json.loads(snugfit("plan", *arguments, *options, preexec_fn=confine).stdout)


def file_of(shape, count, extension, stem="t"):
    program = Program(stem=stem)
    SHAPES[shape](program, count)
    return write(f"model.{extension}", FORMATS[extension](program))


@pytest.mark.parametrize("extension", ["json", "hlo", "onnx", "tflite", "ini", "csv", "trace"])
def test_names_have_a_limit_in_every_format(extension):
    assert quick_plan(file_of("overwrites", 2, extension, "t" * (MOST_NAME_BYTES - 100)))["needed"]
    message = quick_refusal(file_of("overwrites", 2, extension, "t" * MOST_NAME_BYTES))
    assert "65536 bytes" in message.replace(",", "")


@pytest.mark.parametrize("extension", ["onnx", "csv"])
def test_a_huge_file_is_refused_unread(extension):
    with open(f"huge.{extension}", "wb") as file:
        file.truncate(2**32 + 1)
    assert "the most is 4 GiB" in quick_refusal(f"huge.{extension}")


def test_a_gzip_bomb_is_refused_from_a_file_and_a_pipe():
    bomb = gzip.compress(b"id,lower,upper,size\n") + gzip.compress(b"\n" * 2**22) * 2**11
    assert "gunzip it first" in quick_refusal(write("bomb.csv.gz", bomb))
    assert "gunzip it first" in quick_refusal("-", stdin=bomb[:200_000])


def test_a_small_file_may_be_packed_at_any_ratio():
    packed = zlib.compress(b"id,lower,upper,size\na,0,1,8" + b" " * 2**22, wbits=31)
    assert quick_plan(write("sparse.csv.gz", packed))["needed"] == 8


def test_endless_input_ends_with_an_error():
    assert "out of memory" in quick_refusal("/dev/zero")


def nested_regions(depth, calls, name="leaf"):
    def calling(region):
        return [{"call": {"kind": "call", "regions": [region]}}] * calls

    regions = [{"name": f"r{i}", "ops": calling(i + 1)} for i in range(depth - 1)]
    regions.append({"name": "last", "ops": [{"name": name}]})
    return {"format": 1, "tensors": [], "ops": calling(0), "regions": regions}


def nested_computations(depth, calls):
    lines = ["HloModule nested", "c0 { ROOT x = f32[] parameter(0) }"]
    for level in range(1, depth + 1):
        body = [f"x{i + 1} = f32[] call(x{i}), to_apply=c{level - 1}" for i in range(calls)]
        lines += [f"c{level} {{", "x0 = f32[] parameter(0)", *body, "}"]
    return "\n".join(lines)


PAST_A_LIMIT = {
    "deep.json": ('{"tensors": ' + "[" * 10**6, "more than 256 deep"),
    "regions.json": (nested_regions(1000, 1), "more than 64 deep"),
    "doubling.json": (nested_regions(60, 2), "more than 2^26 steps"),
    "names.json": (nested_regions(20, 2, "n" * MOST_NAME_BYTES), "4 GiB of names"),
    "tuples.hlo": ("HloModule m\nENTRY e { x = " + "(" * 10**6, "more than 64 deep"),
    "calls.hlo": (nested_computations(1000, 1), "more than 64 deep"),
    "doubling.hlo": (nested_computations(60, 2), "more than 2^22 instructions"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_nesting_and_expansion_have_limits(name):
    content, cause = PAST_A_LIMIT[name]
    assert cause in quick_refusal(write(name, content))


def test_backbones_nest_only_so_deep():
    for level in range(18):
        write(f"{level}.ini", f"[Model]\n[inner]\nbackbone = {level + 1}.ini\n")
    assert "more than 16 deep" in quick_refusal("0.ini")


def test_all_parts_of_a_wide_concatenation_lie_in_it():
    parts = 10_000
    assert quick_plan(file_of("fan", parts, "json"))["needed"] == parts * 512


def test_ties_that_were_skipped_leave_no_false_bound():
    graph = file_of("live-views", 15_000, "json")
    summary = snugfit("plan", graph, "--effort=0", preexec_fn=confine).stdout
    assert row(summary, "lower bound") <= 2 * 512 < row(summary, "Snugfit")


def test_a_comparison_that_would_be_quadratic_is_left_out():
    target = write("target.json", TARGET)
    assert quick_plan(file_of("inputs", 50, "json"), "--target", target)["timing"]["xla"] > 0
    assert quick_plan(file_of("inputs", 7000, "json"), "--target", target)["timing"]["xla"] is None


def test_a_bound_that_says_nothing_is_not_given_as_a_percentage():
    graph = file_of("growing", 3000, "forward")
    summary = snugfit("plan", graph, "--train", "--effort=0", preexec_fn=confine).stdout
    assert "no close bound is known" in summary
