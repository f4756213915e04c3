"""Limited arenas, joined models, and packings that need mending."""

import itertools
import random
from pathlib import Path

import pytest
from bench import instances

import snugfit

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.parametrize("seed", range(40))
def test_each_arena_is_a_packing_of_its_own(seed):
    chance = random.Random(seed)
    count, limit = chance.randint(2, 40), chance.randint(130, 300)
    lower = [chance.randint(-5, 20) for _ in range(count)]
    upper = [start + chance.randint(1, 15) for start in lower]
    size = [chance.randint(0, 12) * chance.choice([1, 8]) for _ in range(count)]
    alignment = [1, 1] + [chance.choice([1, 1, 4, 6]) for _ in range(count - 2)]
    ties = [(1, 0, chance.randint(-30, 30))] * (seed % 2)
    packing = snugfit.pack(
        lower, upper, size, alignment=alignment, ties=ties, max_arena=limit, effort=2
    )
    offsets, arenas = packing.offsets, packing.arenas
    tops = [
        max((offsets[i] + size[i] for i in range(count) if arenas[i] == k), default=0)
        for k in range(max(arenas) + 1)
    ]
    assert max(tops) <= limit
    assert packing.lower_bound <= packing.size == sum(tops)
    assert all(at % unit == 0 for at, unit in zip(offsets, alignment, strict=True))
    assert not ties or (arenas[0], offsets[0] + ties[0][2]) == (arenas[1], offsets[1])
    for i, k in itertools.combinations(range(count), 2):
        meet = arenas[i] == arenas[k] and lower[i] < upper[k] and lower[k] < upper[i]
        overlap = min(offsets[i] + size[i], offsets[k] + size[k]) > max(offsets[i], offsets[k])
        assert not (meet and overlap) or (ties and k == 1)


def test_a_heap_keeps_a_chunk_in_one_arena():
    heap = snugfit.Heap()
    for name in "abc":
        heap.alloc(name, 60)
    heap.share("d", "c")
    for name in "abcd":
        heap.free(name)
    result = heap.simulate(max_arena=100)
    assert (result.size, result.fragmentation) == (180, 0)
    assert sorted(result.arenas[name] for name in "abc") == [0, 1, 2]
    assert result.arenas["d"] == result.arenas["c"]
    assert set(heap.simulate().arenas.values()) == {0}
    with pytest.raises(snugfit.InputError, match="takes no algorithm"):
        heap.simulate(lambda _, sizes: [0] * len(sizes), max_arena=100)


def test_a_list_of_models_takes_turns():
    models = [EXAMPLES / "keywords.onnx", (EXAMPLES / "keywords.onnx").read_bytes()]
    alone = snugfit.plan(models[0]).size
    assert snugfit.plan(models).size == alone
    assert snugfit.plan(models, shared="spectrum").size == alone + 49 * 10 * 4
    with pytest.raises(snugfit.InputError, match="list of models"):
        snugfit.plan(models[0], shared="spectrum")


def columns(buffers):
    return [[getattr(buffer, key) for buffer in buffers] for key in ("lower", "upper", "size")]


def test_a_peak_among_long_lives_is_reached():
    buffers = instances.program_like(150_000, seed=3)[120_000:]
    packing = snugfit.pack(*columns(buffers))
    assert packing.size <= 1.005 * packing.peak < snugfit.pack(*columns(buffers), effort=0).size


def test_ejection_lowers_a_packing_that_is_crowded_throughout():
    chance = random.Random(0)
    buffers, ends = [], [0] * 40
    for time in range(3000):  # Each lane's next buffer has about the size of its last.
        lane = chance.randrange(len(ends))
        buffers.append(
            instances.Buffer(ends[lane], time + 1, 64 * (2 * lane + chance.randint(1, 12)))
        )
        ends[lane] = time + 1
    with_it, without = (
        snugfit.pack(*columns(buffers), without=names) for names in ("search", "search,ejection")
    )
    assert with_it.size < without.size
