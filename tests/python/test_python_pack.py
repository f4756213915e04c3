import ctypes
import itertools
import pickle
import random

import numpy as np
import pytest

import snugfit
from snugfit import _values

THREE = {"lower": [0, 3, 0], "upper": [3, 9, 9], "size": [40, 40, 24]}


@pytest.mark.parametrize("seed", range(5))
def test_live_buffers_never_share_a_byte(seed):
    rng = random.Random(seed)
    lower = [rng.randrange(-20, 20) for _ in range(40)]
    upper, size = [t + rng.randrange(1, 15) for t in lower], [rng.randrange(1, 99) for _ in lower]
    packing = snugfit.pack(lower, upper, size, alignment=4, effort=1)
    rows = list(zip(lower, upper, size, packing.offsets, strict=True))
    for (l1, u1, s1, o1), (l2, u2, s2, o2) in itertools.combinations(rows, 2):
        assert u1 <= l2 or u2 <= l1 or o1 + s1 <= o2 or o2 + s2 <= o1
    assert all(offset % 4 == 0 for offset in packing.offsets)
    assert packing.size == max(o + s for _, _, s, o in rows)
    live = {t: sum(s for a, b, s, _ in rows if a <= t < b) for t in sorted(lower)}
    assert (packing.peak_time, packing.peak) == max(live.items(), key=lambda item: item[1])
    assert packing.peak <= packing.lower_bound <= packing.size


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda v, t=t: np.array(v, t) for t in ("i8", "u8", "i1", "u2", ">i8", ">u4", object)),
        lambda v: np.repeat(v, 2)[::2],
        lambda v: np.frombuffer(b"\0" + np.array(v).tobytes(), np.int64, offset=1),
        lambda v: [np.int32(n) for n in v],
        np.ma.array,
        tuple,
        iter,
    ],
)
def test_any_sequence_of_integers_gives_the_same_packing(convert):
    size = convert(THREE["size"])
    offsets = snugfit.pack(convert(THREE["lower"]), convert(THREE["upper"]), size).offsets
    assert list(offsets) == snugfit.pack(**THREE).offsets
    assert offsets.dtype == np.int64 if isinstance(size, np.ndarray) else type(offsets) is list


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
@pytest.mark.parametrize("signed", [False, True])
def test_arrays_of_64_bits_are_not_copied(dtype, signed):
    array = np.arange(1000, dtype=dtype)
    array.flags.writeable = False
    pointer, count = _values.column(array, "size", signed=signed)
    assert (ctypes.addressof(pointer.contents), count) == (array.ctypes.data, len(array))


@pytest.mark.parametrize("empty", [[], np.array([]), np.array([], np.int64)])
def test_no_buffers_need_nothing(empty):
    packing = snugfit.pack(empty, empty, empty)
    assert (len(packing.offsets), packing.size) == (0, 0)


@pytest.mark.parametrize(
    "pinned", [{1: 100}, [None, 100, None], np.ma.array([0, 100, 0], mask=[1, 0, 1])]
)
def test_pins_hold(pinned):
    packing = snugfit.pack(**THREE, pinned=pinned)
    assert (packing.offsets[1], packing.size, packing.is_optimal) == (100, 140, True)


def test_alignments_gaps_ties_and_classics_reach_the_packer():
    assert snugfit.pack([0, 0], [1, 1], [1, 1], alignment=np.array([64, 32])).size == 33
    assert snugfit.pack([0, 0], [1, 1], [1, 1], alignment="1KiB").size == 1025
    assert snugfit.pack([0, 2], [9, 4], [8, 8], gaps=[(0, 6, 7), snugfit.Gap(0, 2, 4)]).size == 8
    assert snugfit.pack([0, 0], [1, 1], [8, 4], ties=[(1, 0, 2)]).offsets == [0, 2]
    assert snugfit.pack(**THREE, algorithm="no-reuse").size == 104


def test_a_missed_capacity_carries_the_best_packing_and_the_conflict():
    with pytest.raises(snugfit.NoFitError) as caught:
        snugfit.pack([0, 0, 5], [2, 2, 6], [40, 30, 8], capacity=80, reserve=16)
    error = caught.value
    assert (error.proved, error.conflict, error.best.size) == (True, (0, 1), 70)
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.proved, copy.conflict) == (str(error), True, (0, 1))


def test_the_check_names_the_buffers_that_collide():
    snugfit.check_packing(**THREE, offsets=[0, 0, 40], capacity=64)
    with pytest.raises(snugfit.FaultError, match=r"early.*long|long.*early"):
        snugfit.check_packing(**THREE, offsets=[0, 64, 39], names=["early", "late", "long"])
    with pytest.raises(snugfit.InputError, match="offsets has 2 entries"):
        snugfit.check_packing(**THREE, offsets=[0, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": [40, -1, 24]}, r"size\[1\] must be at least 0, not -1"),
        ({"size": np.array([40, 40, -1], np.int8)}, r"size\[2\] must be at least 0"),
        ({"size": [40, 0.5, 24]}, r"size\[1\] must be an integer"),
        ({"size": np.array([40.5, 1, 1])}, r"size\[0\] must be an integer"),
        ({"size": [2**64 + 1, 1, 1]}, r"size\[0\] must be at most"),
        ({"size": np.ma.array([1, 1, 1], mask=[0, 1, 0])}, r"size\[1\] must be an integer"),
        ({"upper": np.array([3, 2**63, 9], np.uint64)}, r"upper\[1\] must be at most"),
        ({"lower": [-(2**63) - 1, 0, 0]}, r"lower\[0\] must be at least"),
        ({"upper": [3, 9]}, "upper has 2 entries, but lower has 3"),
        ({"size": np.ones((3, 1), int)}, "one dimension"),
        ({"size": 3}, "a sequence of integers"),
        ({"size": b"abc"}, "a sequence of integers"),
        ({"upper": [3, 2, 9], "names": ["a", "late", "c"]}, "late"),
        ({"names": ["a"]}, "names has 1 entries"),
        ({"names": ["a", "b\0", "c"]}, "NUL"),
        ({"alignment": [1, 2]}, "alignment has 2 entries"),
        ({"alignment": 0}, "alignment must be at least 1"),
        ({"pinned": {3: 0}}, "an index in pinned must be at most 2"),
        ({"pinned": [None, -1, None]}, r"pinned\[1\] must be at least 0"),
        ({"hint": np.array([0, 0])}, "hint has 2 entries"),
        ({"ties": [(2**32, 0)]}, "a tie's buffer must be at most"),
        ({"gaps": [(0, 1, 2, -1, 0)]}, "a gap's begin must be at least 0"),
        ({"capacity": -1}, "capacity must be at least 0"),
        ({"capacity": 2**64 + 64}, "capacity must be at most"),
        ({"capacity": 64.5}, "capacity must be an integer"),
        ({"capacity": "1.5"}, "a number of bytes"),
        ({"effort": 2**32}, "effort must be at most 9"),
        ({"seconds": float("nan")}, "seconds must be a finite number"),
        ({"seconds": 0}, "seconds must be above 0"),
        ({"progress": True}, "progress must be a function"),
        ({"algorithm": "best"}, "algorithm must be one of auto, "),
    ],
)
def test_bad_numbers_are_refused_and_never_wrapped(change, message):
    with pytest.raises(snugfit.InputError, match=message):
        snugfit.pack(**THREE | change)


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="'capcity'; did you mean 'capacity'"):
        snugfit.pack(**THREE, capcity=1)
