"""What the report and the picture hold. tests/browser runs the page."""

import itertools
import json
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from command import EXAMPLE_MODEL, ROOT, plan_of, row, snugfit, write
from random_buffers import random_csv

SVG = "{http://www.w3.org/2000/svg}"


def views_of(source, *options):
    summary = snugfit("plan", source, "-o", "report.html", "-o", "plan.svg", *options).stdout
    data = re.search(r'application/json">(.*?)</script>', Path("report.html").read_text(), re.S)
    return json.loads(data[1]), ElementTree.parse("plan.svg").getroot(), summary


def column(text):
    return [v % 2**64 for v in itertools.accumulate(int(e or 0) for e in text.split(",")[:-1])]


def boxes_of(scene):
    return list(zip(*(column(scene[k]) for k in ("lower", "life", "offset", "size")), strict=True))


def test_the_picture_in_the_manual_is_current():
    snugfit("plan", EXAMPLE_MODEL, "-o", "plan.svg")
    assert Path("plan.svg").read_text() == (ROOT / "docs" / "plan.svg").read_text(), (
        "run: snugfit plan examples/tiny_cnn.tflite -o docs/plan.svg"
    )


def test_the_summary_tells_of_the_report():
    assert "-o report.html" in snugfit("plan", EXAMPLE_MODEL).stdout


@pytest.mark.parametrize(
    "command",
    [
        "tiny_cnn.tflite",
        "tiny_cnn.tflite --share overlap",
        "tiny_cnn.tflite --tile --effort 1",
        f"tiny_cnn.tflite --effort 1 --target {ROOT}/targets/ethos-u55.json",
        "digits.ini --train --batch 2 --effort 1",
        "step.hlo",
        "graph.json",
        "buffers.csv",
    ],
)
def test_the_page_holds_the_plan_and_its_live_bytes(command):
    name, *options = command.split()
    data, picture, summary = views_of(ROOT / "examples" / name, "-o", "plan.json", *options)
    buffers, after = json.loads(Path("plan.json").read_text())["buffers"], data["after"]
    origin, boxes = int(after["origin"]), boxes_of(after)
    assert after["names"] == [buffer["name"] for buffer in buffers]
    assert boxes == [
        (b["lower"] - origin, b["upper"] - b["lower"], b["offset"], b["size"]) for b in buffers
    ]
    assert_curve(
        after["lanes"][0], itertools.compress(boxes, (m == 0 for m in column(after["memory"])))
    )
    assert len(picture.findall(f".//{SVG}rect/{SVG}title")) >= len(buffers)
    if "  TFLite Micro" in summary:
        assert int(data["before"]["bytes"]) == row(summary, "TFLite Micro")
    elif "  no reuse" in summary:
        assert int(data["before"]["bytes"]) == row(summary, "no reuse")


def assert_curve(lane, boxes):
    boxes, curve, last = sorted(boxes, key=lambda box: box[2]), [], 0
    for time in sorted({t for lower, life, *_ in boxes for t in (lower, lower + life)}):
        covered = top = 0
        for lower, life, offset, size in boxes:
            if lower <= time < lower + life and offset + size > top:
                covered, top = covered + offset + size - max(top, offset), offset + size
        curve += [(time, covered)] * (covered != last)
        last = covered
    assert list(zip(column(lane["times"]), column(lane["levels"]), strict=True)) == curve


@pytest.mark.parametrize("seed", range(8))
def test_hints_are_the_layout_before_even_where_they_overlap(seed):
    chance = random.Random(seed)
    boxes = [[chance.randint(1, 30) for _ in range(4)] for _ in range(1 + seed * seed)]
    boxes[0][0] = 0
    rows = [f"b{i},{t},{t + life},{at},{size}\n" for i, (t, life, at, size) in enumerate(boxes)]
    data, *_ = views_of(
        write("in.csv", "id,lower,upper,hint,size\n" + "".join(rows)), "--effort", 0
    )
    assert data["before"]["label"] == "The file's hints"
    assert boxes_of(data["after"] | data["before"]) == list(map(tuple, boxes))
    assert_curve(data["before"]["lanes"][0], boxes)


def test_a_buffer_with_gaps_is_drawn_in_parts():
    source = write("in.csv", "id,lower,upper,size,gaps\na,0,9,8,2-4 5-7@2:6\n")
    data, *_ = views_of(source)
    assert boxes_of(data["after"]) == [(0, 2, 0, 8), (4, 1, 0, 8), (5, 2, 2, 4), (7, 2, 0, 8)]
    assert plan_of(source)["memories"][0]["size"] == 8


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        (b"</script><b>&amp;", "</script><b>&amp;"),
        (b"<!--<script>]]>{{data}}", "<!--<script>]]>{{data}}"),
        (b"a\x1b[0m\x01", "a?[0m?"),
        (b"a\xff\xed\xa0\x80\xc3", "a?????"),
        ("a\ufffe\uffff".encode(), "a\ufffd\ufffd"),
    ],
)
def test_names_stay_text(name, shown):
    model = EXAMPLE_MODEL.read_bytes()
    old = b"block1/pointwise/weights"
    assert old in model
    source = write("<i>&.tflite", model.replace(old, name.ljust(len(old), b"_")))
    data, picture, _ = views_of(source, "--effort", 0, "--target", ROOT / "targets/ethos-u55.json")
    page = Path("report.html").read_text()
    assert page.count("<script") == page.count("</script") == 2
    assert not re.search("<b>|<i>|<!--|[\x00-\x09\x0b-\x1f]", page)
    assert data["title"] == "<i>&.tflite"
    assert any(title.text.startswith(shown + "_") for title in picture.iter(f"{SVG}title"))


def test_the_picture_of_a_large_plan_is_small_and_says_what_it_merges():
    _, picture, _ = views_of(write("in.csv", random_csv(2000)), "--effort", 0)
    assert Path("plan.svg").stat().st_size < 50_000
    assert "stands for 2,000 buffers" in "".join(picture.itertext())
