"""The locale of the program that calls the library changes nothing that it reads or writes."""

import json
import locale
import shutil
import subprocess
from pathlib import Path

import pytest

import snugfit

ROOT = Path(__file__).parents[2]
ASCII = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
NUMBERS = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'


@pytest.fixture
def with_decimal_comma(tmp_path, monkeypatch):
    """Makes its own locale, as few machines have one installed."""
    (tmp_path / "map").write_text(f"<code_set_name> ASCII\nCHARMAP\n{ASCII}END CHARMAP\n")
    (tmp_path / "source").write_text(NUMBERS)
    command = ["localedef", "-c", "-f", "./map", "-i", "./source", "./comma"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    monkeypatch.setenv("LOCPATH", str(tmp_path))

    def call(function):
        before = locale.setlocale(locale.LC_NUMERIC)
        locale.setlocale(locale.LC_NUMERIC, "comma")
        try:
            assert locale.localeconv()["decimal_point"] == ","
            return function()
        finally:
            locale.setlocale(locale.LC_NUMERIC, before)

    return call


def everything_with_fractions(folder):
    graph = json.loads((ROOT / "examples/recompute.json").read_text())
    for op in graph["ops"]:
        op["flops"] += 0.25
    target = json.loads((ROOT / "targets/tpu-v5e.json").read_text())
    target["ops"] = [{"name": "mix", "seconds": 1.5e-3}]
    plans = [
        snugfit.plan(graph, target=target, effort=0),
        snugfit.plan(graph, recompute=True, capacity=2400),
        snugfit.plan(ROOT / "examples/profile.json.gz", effort=0),
        snugfit.plan(ROOT / "examples/digits.ini", train=True, effort=0),
        snugfit.plan(b"id,lower,upper,size\na,0.0,2.0,1.5e3\n"),
    ]
    outputs = ["plan", "csv", "header", "summary", "json", "report", "picture"]
    sharding = snugfit.shard(graph, devices=2, target=target, effort=0)
    snugfit.convert(graph, folder / "graph.json")
    with pytest.raises(snugfit.InputError) as refused:
        snugfit.plan(graph, target=target | {"flops_per_second": -0.5})
    return [
        *(plan.to_bytes(output) for plan in plans for output in outputs),
        *(sharding.to_bytes(output) for output in ("plan", "summary", "json")),
        (folder / "graph.json").read_bytes(),
        str(refused.value),
    ]


@pytest.mark.skipif(not shutil.which("localedef"), reason="needs glibc's localedef")
def test_a_decimal_comma_changes_nothing(with_decimal_comma, tmp_path):
    expected = everything_with_fractions(tmp_path)
    assert b"20000.25" in expected[-2]
    assert with_decimal_comma(lambda: everything_with_fractions(tmp_path)) == expected
