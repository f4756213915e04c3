"""The command line, and the ways in which an input arrives."""

import gzip
import re

import pytest

from command import (
    EXAMPLE_CSV,
    EXAMPLE_GRAPH,
    EXAMPLE_MODEL,
    EXAMPLES,
    arena_of,
    plan_of,
    refusal,
    snugfit,
    write,
)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("65536", 65536),
        ("0x10000", 0x10000),
        ("256KiB", 256 << 10),
        ("256 kib", 256 << 10),
        ("256K", 256 << 10),
        ("256KB", 256_000),
        ("1.5MiB", 3 << 19),
        ("2GB", 2 * 10**9),
    ],
)
def test_a_number_of_bytes(text, value):
    assert f"of {value:,}," in snugfit("plan", EXAMPLE_CSV, "--capacity", text).stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--capcity 1", "did you mean --capacity"),
        ("--frobnicate", "unknown option --frobnicate"),
        ("--capacity", "needs a value"),
        ("--capacity -5", "'-5'"),
        ("--capacity 12cows", "'12cows'"),
        ("--capacity 1.5", "'1.5'"),
        ("--capacity 99999999999999999999", "2^62"),
        ("--capacity 10 --reserve 11", "larger than the capacity"),
        ("--effort 10", "0 to 9"),
        ("--threads 0", "--threads"),
        ("--time nan", "--time"),
        ("--align 0", "--align"),
        ("--align 2GiB", "alignment"),
        ("--share all", "none, inplace or overlap"),
        ("--algorithm best", "no-reuse"),
        ("--from xml", "hlo, iopddl, trace, graph, ini, csv"),
        ("--flops-per-byte 8", "goes with --recompute"),
        ("--quiet=yes", "takes no value"),
        ("plan.json", "needs -o"),
        ("-o plan.txt", "the extension"),
        ("-o plan.tflite", "the extension"),
    ],
)
def test_a_bad_option(options, words):
    assert words in refusal("plan", EXAMPLE_CSV, *options.split())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "name a command"),
        (["pack", EXAMPLE_CSV], "unknown command"),
        (["plan"], "needs an input"),
        (["plan", "absent.csv"], "absent.csv: cannot open"),
        (["plan", "."], "directory"),
        (["convert", EXAMPLE_MODEL], "needs an output"),
        (["convert", EXAMPLE_MODEL, "-o", "graph.csv"], "only a graph file"),
        (["check", EXAMPLE_MODEL, "-o", "plan.json"], "takes no -o"),
    ],
)
def test_a_bad_command(arguments, words):
    assert words in refusal(*arguments)


def test_the_version():
    assert re.fullmatch(r"snugfit \d+\.\d+\.\d+\n", snugfit("--version").stdout)


def test_options_may_come_first_and_a_file_may_start_with_a_dash():
    write("-odd.csv", EXAMPLE_CSV.read_bytes())
    result = snugfit("plan", "--output=out.csv", "--", "-odd.csv")
    assert "Wrote out.csv" in result.stdout


@pytest.mark.parametrize("source", EXAMPLES)
def test_the_content_tells_the_kind_however_it_arrives(source):
    expected, content = plan_of(source), source.read_bytes()
    in_two_members = gzip.compress(content[:50]) + gzip.compress(content[50:])
    for data in (content, gzip.compress(content), in_two_members):
        assert plan_of("-", stdin=data) == expected
        for name in ("bare", "misnamed.csv", "misnamed.json.gz", "misnamed.tflite"):
            assert plan_of(write(name, data)) == expected


def test_a_plan_may_be_gzipped_or_piped():
    size = arena_of(plan_of(EXAMPLE_GRAPH))
    with open("plan.json", "rb") as file:
        packed = gzip.compress(file.read())
    for name in (write("plan.json.gz", packed), "-"):
        assert f"{size:,}" in snugfit("check", EXAMPLE_GRAPH, name, stdin=packed).stdout


def test_from_overrides_the_content():
    assert "no header" in refusal("plan", EXAMPLE_GRAPH, "--from", "csv")
    assert "no TFLite model" in refusal("plan", EXAMPLE_CSV, "--from", "tflite")


def test_an_error_in_piped_input_says_so():
    assert "standard input:2:" in refusal("plan", "-", stdin=b"id,lower,upper,size\na,0,1,x\n")


def test_a_forgotten_command_is_suggested():
    assert "snugfit plan model.tflite" in refusal("model.tflite")


def test_compile_takes_an_extension_in_either_case():
    assert "Wrote NET.h" in snugfit("compile", EXAMPLE_MODEL, "-o", "NET.C", "--effort=0").stdout


def test_compile_names_what_it_can_write():
    assert "use .c, " in refusal("compile", EXAMPLE_MODEL, "-o", "net.cpp", "--effort=0")
    assert "goes with -o NAME.c" in refusal("compile", EXAMPLE_MODEL, "--curve", "--self-test")


def test_a_picker_without_a_target_is_refused():
    assert "goes with --target" in refusal("plan", EXAMPLE_MODEL, "--picker=cost")
