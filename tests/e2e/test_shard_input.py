"""Instance files, however they were written and however they arrive."""

import gzip
import json
import random

import pytest

from command import BAD_INPUT, DONE, NO, attempt, read_json, refusal, row, snugfit, write
from sharding_instances import EXAMPLE_INSTANCE, random_problem, solve, weigh

TEXT = EXAMPLE_INSTANCE.read_text()
EXAMPLE = json.loads(TEXT)
BUFFER = 1 << 16
STRANGER = {"problem": [[], {}, {"nodes": [1.5e-3, -2, None, True]}], 'a"]}\\': "é\n" * BUFFER}


def reverse(value):
    if not isinstance(value, dict):
        return value
    return {key: reverse(value[key]) for key in reversed(value)}


def with_strangers(value):
    if not isinstance(value, dict):
        return value
    return {"x": STRANGER} | {key: with_strangers(value[key]) for key in value} | {"costs2": 0}


SPELLINGS = {
    "keys reversed": json.dumps(reverse(EXAMPLE), separators=",:").encode(),
    "unknown keys": json.dumps(with_strangers(EXAMPLE), ensure_ascii=False).encode(),
    "indented": json.dumps(EXAMPLE, indent="\t").encode(),
    "mark and CRLF": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "escaped key": TEXT.replace("usage_limit", "usage\\u005Flimit").encode(),
    "exponents": TEXT.replace("1000000000000000000", "1e+18").replace("140", "140.0").encode(),
    "negative times": TEXT.replace("[0, 2], [0, 4]", "[-9, 2], [-1, 4]").encode(),
    "gzip": gzip.compress(TEXT[:99].encode()) + gzip.compress(TEXT[99:].encode()),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_changes_nothing(spelling):
    expected, _ = solve(EXAMPLE_INSTANCE)
    assert solve(write("bare", SPELLINGS[spelling]))[0] == expected
    assert solve("-", "--from=iopddl", stdin=SPELLINGS[spelling])[0] == expected


@pytest.mark.parametrize("indent", [None, 1])
def test_every_digit_counts_across_many_buffers(indent):
    chance = random.Random(1)
    problem = random_problem(1, 1500) | {"usage_limit": None}
    for costs in problem["edges"]["costs"]:
        costs[:] = [chance.getrandbits(chance.randint(1, 63)) for _ in costs]
    strategies = [chance.randrange(len(costs)) for costs in problem["nodes"]["costs"]]
    text = json.dumps({"problem": problem}, indent=indent).encode()
    assert len(text) > 5 * BUFFER
    for data in (text, gzip.compress(text, 1)):
        summary = snugfit("check", "-", write("answer.json", strategies), stdin=data).stdout
        assert (row(summary, "cost"), row(summary, "peak")) == weigh(problem, strategies)


def test_an_instance_may_be_empty():
    nodes, edges = {"intervals": [], "costs": [], "usages": []}, {"nodes": [], "costs": []}
    solve(write("empty.json", {"problem": {"nodes": nodes, "edges": edges}}))
    assert read_json("answer.json") == {"strategies": [], "cost": "0", "peak": 0}
    snugfit("check", "empty.json", "answer.json")


# A caret marks the place that the message must name.
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[80, 45, 40]", "[80, ^-45, 40]", "nodes.costs[2][1]: -45 is negative"),
        ("[100, 50]", "[100, ^0.5]", "nodes.usages[1][1]: 0.5 is not a whole number"),
        ("[100, 50]", '[^"100", 50]', "nodes.usages[1][0]: a whole number should come"),
        ("[100, 50]", "[100, ^]", "nodes.usages[1][1]: JSON allows no comma"),
        ("[100, 50]", "^100", "nodes.usages[1]: a list should come"),
        ("[100, 50]", "^[100]", "nodes.usages[1]: its length is 1, but nodes.costs[1] has"),
        ("1000000000000000000", f"^{2**63}", f"edges.costs[2][4]: {2**63} is"),
        ("1000000000000000000", f"^{2**64 + 1}", f"edges.costs[2][4]: {2**64 + 1} is"),
        ("1000000000000000000", "^Infinity", "edges.costs[2][4]: a whole number should come"),
        ("[0, 0, 1, 50, 50, 0]", "^[0, 0, 1, 50, 50]", "edges.costs[1]: there are 5 costs for 6"),
        ("[2, 3]]", "^[2, 4]]", "edges.nodes[2]: node 4 does not exist"),
        ("[2, 3]]", f"^[2, {2**32}]]", f"edges.nodes[2]: node {2**32} does not exist"),
        ("[2, 3]]", "^[]]", "edges.nodes[2]: an edge needs 1 to"),
        ("[1, 3]", "^[1, 3, 5]", "nodes.intervals[2]: an interval is 2 numbers"),
        ('"usages":    [', '^"usages": [[1], ', "nodes.usages has length 5, but nodes.intervals"),
        ('"costs": [', '^"costs": [[1], ', "edges.costs has length 4, but edges.nodes"),
        ('{\n    "intervals"', '^{\n    "times"', 'nodes needs the key "intervals"'),
        ("140", '140, "é": 1, ^"usage_limit": 9', "usage_limit comes twice"),
        ("140", "^-1", "usage_limit: -1 is negative"),
        ("140", '140, "x": ' + "[" * 256 + "^[", "nest more than 256 deep"),
        ("\n}}", "\n}} ^{}", "the end of the file should come"),
    ],
    ids=lambda text: text[:24],
)
@pytest.mark.parametrize("padding", ["", " " * BUFFER + "\r\n" * BUFFER], ids=["near", "far"])
def test_an_error_names_the_entry_and_its_place(old, new, words, padding):
    before, after = TEXT.replace(old, new).replace('"name"', padding + '"name"').split("^")
    line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
    message = refusal("shard", write("bad.json", before + after))
    assert f"bad.json:{line}:{column}: " in message
    assert words in message


def test_a_truncated_file_is_refused_wherever_it_ends():
    text = json.dumps(EXAMPLE, separators=",:").encode()
    for length in range(len('{"problem":'), len(text)):
        message = refusal("shard", "-", stdin=text[:length])
        assert f"standard input:1:{length + 1}: " in message
        assert "truncated" in message
    assert "edges.costs[2][" in refusal("shard", "-", stdin=text[: text.index(b"00000")])
    large = gzip.compress(text + b" " * 3 * BUFFER)
    assert "gzip data is truncated" in refusal("shard", "-", stdin=large[:-4])
    assert "gzip data is corrupt" in refusal("shard", "-", stdin=large[:-8] + bytes(8))


def test_damage_never_crashes():
    chance = random.Random(1)
    for _ in range(150):
        data = bytearray(TEXT.encode())
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(3)] = [chance.choice(b'[]{},:"\\-.e09 \0\xff')]
        assert attempt("shard", "-", stdin=bytes(data)).returncode in (DONE, NO, BAD_INPUT), data
