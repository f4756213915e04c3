"""The report, in Chromium. Any error in its console, and any request, fails a test."""

import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "examples" / "tiny_cnn.tflite"
CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    page, complaints = browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("request", lambda sent: sent.is_navigation_request() or complaints.append(sent.url))
    yield page
    page.close()
    assert complaints == []


@pytest.fixture
def report(tmp_path):
    def write(source, *options):
        if isinstance(source, str):
            (tmp_path / "in.csv").write_text("id,lower,upper,size\n" + source)
            source = tmp_path / "in.csv"
        path = tmp_path / "report.html"
        command = [ROOT / "build" / "snugfit", "plan", source, "-o", path, *options]
        subprocess.run(command, check=True, capture_output=True, timeout=60)
        return path

    return write


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def show(page, path):
    page.goto(path.as_uri())
    settle(page)


def steps_in_view(page):
    settle(page)
    return int(page.input_value("#from")), int(page.input_value("#to"))


def pixels_of(page, colour):
    """How many of the chart's pixels are within a shade of one of the page's colours."""
    settle(page)
    return page.evaluate(
        """(name) => {
          const chart = document.querySelector("canvas");
          const hex = getComputedStyle(chart).getPropertyValue(`--${name}`).trim();
          const wanted = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
          const copy = new OffscreenCanvas(chart.width, chart.height).getContext("2d");
          copy.drawImage(chart, 0, 0);
          const { data } = copy.getImageData(0, 0, chart.width, chart.height);
          const isNear = (at, channel) => Math.abs(data[at + channel] - wanted[channel]) < 16;
          let count = 0;
          for (let at = 0; at < data.length; at += 4)
            count += isNear(at, 0) && isNear(at, 1) && isNear(at, 2);
          return count;
        }""",
        colour,
    )


def test_a_model_with_the_mouse(page, report):
    show(page, report(MODEL, "--capacity", "60KiB"))
    expect(page.locator("#bars")).to_have_text("Snugfit55,296 bytesTFLite Micro73,728 bytes")
    expect(page.locator("#live button")).to_have_text(["block1/pointwise", "block1/depthwise"])
    assert pixels_of(page, "limit") > 300
    page.get_by_role("button", name="After").click()
    settle(page)
    chart = page.locator("canvas").bounding_box()
    x, y = chart["x"] + 300, chart["y"] + chart["height"] - 60
    page.mouse.move(x, y)
    expect(page.locator("#tip")).to_contain_text("block1/pointwise")
    page.mouse.click(x, y)
    expect(page.locator("#chosen")).to_contain_text("36,864 bytes")
    page.mouse.wheel(0, -240)
    expect(page.locator("#shown")).to_contain_text("outside it")
    first, last = steps_in_view(page)
    assert last - first <= 8
    page.mouse.down()
    page.mouse.move(x - 280, y)
    page.mouse.up()
    assert steps_in_view(page)[0] > first
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("color", "rgb(227, 232, 239)")
    assert pixels_of(page, "plain") > 10_000
    page.set_viewport_size({"width": 360, "height": 700})
    settle(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_model_with_the_keyboard(page, report):
    show(page, report(MODEL))
    page.keyboard.type("/depthwise_conv")
    expect(page.locator("#found")).to_have_text("5 matches")
    assert pixels_of(page, "accent") > 500
    page.keyboard.press("Enter")
    expect(page.locator("#chosen")).to_contain_text("block1/depthwise")
    for query, name in ("#9", "block1/pointwise"), ("op 0", "stem"), ("IMAGE", "image"):
        page.fill("#search", query)
        expect(page.locator("#chosen strong")).to_have_text(name)
    page.fill("#search", "")
    for key in ["Tab"] * 4 + ["4", "Tab", "7", "Enter"] + ["Tab"] * 5:
        page.keyboard.press(key)
    expect(page.get_by_role("application", name="Buffers by time and address")).to_be_focused()
    assert steps_in_view(page) == (4, 7)
    page.keyboard.press("ArrowRight")
    assert steps_in_view(page) == (4, 8)
    page.keyboard.type("0nn.")
    assert steps_in_view(page) == (0, 13)
    expect(page.locator("#chosen strong")).to_have_text("stem")
    expect(page.locator("#moment")).to_have_text("Live at step 3")


def test_names_stay_text_and_numbers_exact(page, report):
    size, start = 2**53 + 1, -(2**62) - 1
    show(
        page,
        report(f"</script><b>,{start},{start + 3},{size}\na\x1b\u202e,{start},{start + 1},1\n"),
    )
    expect(page.locator("#live button")).to_have_text(["</script><b>", r"a\u001b\u202e"])
    assert steps_in_view(page) == (start, start + 2)
    page.locator("#live button").first.click()
    expect(page.locator("#chosen")).to_contain_text(f"{size:,} bytes")
    expect(page.locator("#chosen")).to_contain_text(f"{start:,} through {start + 2:,}")
    expect(page.locator("#during")).to_contain_text(f"{size + 1:,} bytes")
    expect(page.locator("#summary")).to_contain_text("</script><b>")
    expect(page.locator("b")).to_have_count(0)


def test_copies_recomputation_and_tiles_are_marked(page, report):
    show(page, report(MODEL, "--effort", "1", "--target", ROOT / "targets" / "ethos-u55.json"))
    assert pixels_of(page, "copy") > 1000
    page.fill("#search", "block5/pointwise/weights")
    page.keyboard.press("Shift+Enter")
    expect(page.locator("#chosen")).to_contain_text("copied from flash")

    training = ["--train", "--batch", "4", "--recompute", "--capacity", "1150K", "--effort", "1"]
    show(page, report(ROOT / "examples" / "digits.ini", *training))
    assert min(pixels_of(page, "recomputed"), pixels_of(page, "gradient")) > 1000
    expect(page.locator("#during")).to_contain_text("(backward)")

    show(page, report(MODEL, "--tile", "--effort", "1"))
    page.get_by_role("button", name="Before").click()
    assert steps_in_view(page) == (0, 13)
    expect(page.locator("#bars")).to_contain_text("TFLite Micro, untiled73,728 bytes")


@pytest.mark.parametrize(
    "rows", ["", f"a,{-(2**62)},{2**62},1\nb,0,1,0\n"], ids=["none", "extremes"]
)
def test_odd_plans_can_be_explored(page, report, rows):
    show(page, report(rows))
    page.focus("canvas")
    page.keyboard.type("n.,\n" + "+" * 45)
    expect(page.locator("#shown")).to_contain_text("1 buffer in view" if rows else "0 buffers")
    settle(page)


def test_100000_buffers_take_under_10_mb_and_2_seconds(page, report):
    chance, rows = random.Random(1), []
    for now in range(100_000):
        life = chance.randint(1, chance.choices((8, 400, 20_000), (85, 13, 2))[0])
        rows.append(
            f"layer{now}/output,{now},{now + life},{64 * int(2 ** chance.uniform(0, 14))}\n"
        )
    path = report("".join(rows), "--effort", "0")
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy():
        """The page's own CPU time, which other tests' load does not change."""
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    started = time.monotonic()
    show(page, path)
    wall, loaded = time.monotonic() - started, busy()
    for _ in range(5):
        page.evaluate("document.getElementById('reset').click()")
        settle(page)
    frame, size = (busy() - loaded) / 5, path.stat().st_size
    print(f"{size / 1e6:.1f} MB, drawn in {loaded:.2f} / {wall:.2f} s; a frame takes {frame:.3f} s")
    assert size < 10e6
    assert 0 < loaded < 2
    assert pixels_of(page, "plain") > 50_000
    expect(page.locator("#shown")).to_contain_text("too small to tell apart")
    page.fill("#search", "layer77777/")
    expect(page.locator("#chosen")).to_contain_text("buffer 77777")
    first, last = steps_in_view(page)
    assert 0 < first <= 77777 <= last
    expect(page.locator("#shown")).to_contain_text("outside it")
