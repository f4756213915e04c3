"""Long searches: other threads run meanwhile, and Ctrl-C or a callback ends them."""

import contextlib
import gc
import os
import random
import signal
import threading
import time
import weakref
from pathlib import Path

import pytest

import snugfit

EXAMPLES = Path(__file__).parents[2] / "examples"
LONG = 60


def brimful_buffers(times=150):
    """With no byte to spare at any time, no search of seconds reaches the bound or refutes it."""
    chance, rows, freed = random.Random(times), [], {0: 10**7}
    for now in range(times):
        room = freed.pop(now, 0)
        while room:
            size, upper = min(room, chance.randint(1, 10**6)), now + chance.randint(1, 12)
            rows.append((now, upper, size))
            freed[upper] = freed.get(upper, 0) + size
            room -= size
    return rows


def pack(**options):
    return snugfit.pack(*zip(*brimful_buffers(), strict=True), seconds=LONG, **options)


def plan(**options):
    rows = (f"b{i},{a},{b},{size}\n" for i, (a, b, size) in enumerate(brimful_buffers()))
    return snugfit.plan(f"id,lower,upper,size\n{''.join(rows)}".encode(), seconds=LONG, **options)


def tile(**options):
    return snugfit.plan(EXAMPLES / "tiny_cnn.tflite", tile=True, effort=9, **options)


def shard(**options):
    model, dims = EXAMPLES / "attention.onnx", {"batch": 8}
    return snugfit.shard(model, devices=(2, 2), dims=dims, capacity=1, seconds=LONG, **options)


def wait_for_workers():
    for thread in threading.enumerate():
        if thread.name == "snugfit":
            thread.join()


@pytest.fixture
def ctrl_c():
    """A job in the background starts with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("search", [pack, plan, tile, shard])
def test_ctrl_c_ends_a_search(search, ctrl_c):
    sent = []

    def press_once(_progress):
        if not sent:
            sent.append(time.monotonic())
            ctrl_c()

    with pytest.raises(KeyboardInterrupt):
        search(progress=press_once)
    wait_for_workers()
    assert time.monotonic() - sent[0] < LONG / 10


def test_ctrl_c_does_not_wait_for_a_pass_that_cannot_stop(ctrl_c):
    heap, release, ended = snugfit.Heap(), threading.Event(), threading.Event()
    heap.alloc("a", 8)
    heap.free("a")

    def stubborn(events, sizes):
        ctrl_c()
        release.wait(LONG / 10)
        ended.set()
        return [0]

    with pytest.raises(KeyboardInterrupt):
        heap.simulate(stubborn)
    assert not ended.is_set()
    release.set()
    wait_for_workers()
    assert heap.simulate().size == 8


def test_other_threads_run_during_a_search_with_no_callback(ctrl_c):
    def count_and_interrupt():
        for _ in range(300):
            time.sleep(0.001)
        ctrl_c()

    # Were the GIL held between the search's reports, each turn would wait 50 ms for it.
    started = time.monotonic()
    threading.Thread(target=count_and_interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        pack()
    assert time.monotonic() - started < LONG / 10


def test_a_callback_that_returns_false_keeps_the_best_so_far():
    seen = []
    packing = pack(progress=lambda now: seen.append(now) or now.best is None)
    assert seen[-1].lower_bound <= packing.size <= seen[-1].best
    assert seen[-1].seconds < LONG / 10


def test_what_a_callback_raises_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        plan(progress=lambda now: 1 / 0)


@pytest.mark.parametrize(
    "failing",
    [
        lambda: snugfit.plan(EXAMPLES / "graph.json", capacity=1),
        lambda: snugfit.check(EXAMPLES / "graph.json", EXAMPLES / "absent.json"),
        lambda: snugfit.pack([0], [1], [8], capacity=1),
    ],
)
def test_an_error_that_was_caught_keeps_nothing_of_the_caller_alive(failing):
    def caller():
        held = threading.Event()
        with contextlib.suppress(snugfit.Error):
            failing()
            pytest.fail("it did not fail")
        return weakref.ref(held)

    gc.disable()
    try:
        assert caller()() is None
    finally:
        gc.enable()
