"""The plug-in on made-up tensors, with a mock for what it takes from ExecuTorch."""

import itertools
import random
import sys
from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import snugfit
import snugfit.executorch as plugin

Place = namedtuple("Place", "mem_id mem_obj_id mem_offset")
Result = namedtuple("Result", "spec_dict bufsizes")


@dataclass(eq=False)
class Spec:
    allocated_memory: int
    lifetime: tuple[int, int]
    mem_id: int | None = None
    storage_base: "Spec | None" = None
    storage_base_offset: int = 0

    def realign(self, alignment):
        self.allocated_memory += -self.allocated_memory % alignment


@pytest.fixture(autouse=True)
def planning(monkeypatch):
    module = SimpleNamespace(MemoryAlgoResult=Result, SpecAllocResult=Place)
    module.greedy = lambda *_: Result({}, [2**60] * 4)
    monkeypatch.setitem(sys.modules, "executorch.exir.memory_planning", module)
    return module


def plan(specs, bodies=(), padding=0):
    return plugin.algorithm(
        16, specs, SimpleNamespace(input_mem_buffer_sizes=bodies), None, padding
    )


def root_of(spec):
    return root_of(spec.storage_base) if spec.storage_base else spec


@pytest.mark.parametrize("seed", range(20))
def test_live_tensors_share_bytes_only_with_their_own_storage(seed):
    chance, specs = random.Random(seed), []
    for _ in range(14):
        first = chance.randrange(12)
        life = first, first + chance.randrange(3)
        spec = Spec(chance.randrange(200), life, chance.choice([None, 1, 3]))
        if specs and chance.random() < 0.3:
            base = spec.storage_base = chance.choice(specs)
            spec.storage_base_offset = 16 * chance.randint(0, base.allocated_memory // 16)
            spec.allocated_memory = base.allocated_memory - spec.storage_base_offset
        specs.append(spec)
    chance.shuffle(specs)
    bodies = [0, 40, 0, 0]
    places, sizes = plan(specs, bodies, padding=64)
    for spec in specs:
        arena, _, offset = places[spec]
        assert arena == (root_of(spec).mem_id or 1)
        assert offset % 16 == 0
        assert bodies[arena] <= offset <= sizes[arena] - 64 - spec.allocated_memory
        if spec.storage_base:
            assert offset == places[spec.storage_base].mem_offset + spec.storage_base_offset
    for pair in itertools.combinations(specs, 2):
        a, b = pair
        meet = max(s.lifetime[0] for s in pair) <= min(s.lifetime[1] for s in pair)
        if meet and places[a].mem_id == places[b].mem_id and root_of(a) is not root_of(b):
            lowest_end = min(places[s].mem_offset + s.allocated_memory for s in pair)
            assert lowest_end <= max(places[s].mem_offset for s in pair)


def test_the_sizes_of_the_arenas():
    assert plan([]).bufsizes == [0, 0]
    assert plan([], bodies=[0, 32, 48]).bufsizes == [0, 32, 48]
    specs = [Spec(20, (0, 1)), Spec(16, (1, 2)), Spec(32, (2, 3)), Spec(1, (0, 0), mem_id=3)]
    assert plan(specs, bodies=[0, 32], padding=64).bufsizes == [0, 32 + 48 + 64, 0, 16 + 64]


@pytest.mark.parametrize(("rival", "offset", "size"), [(48, 16, 48), (96, 32, 64)])
def test_greedy_is_taken_where_it_is_smaller(planning, monkeypatch, rival, offset, size):
    spec = Spec(32, (0, 1))
    planning.greedy = lambda *_: Result({spec: Place(1, 7, 16)}, [0, rival])
    loose = SimpleNamespace(offsets=[32], size=64, lower_bound=32)
    monkeypatch.setattr(plugin._offsets, "pack", lambda *_, **__: loose)
    assert plan([spec]) == ({spec: (1, 0, offset)}, [0, size])


def test_greedy_is_not_taken_where_it_would_be_unaligned(planning, monkeypatch):
    spec = Spec(32, (0, 1))
    planning.greedy = lambda *_: Result({spec: Place(1, 0, 8)}, [0, 40])
    loose = SimpleNamespace(offsets=[32], size=64, lower_bound=32)
    monkeypatch.setattr(plugin._offsets, "pack", lambda *_, **__: loose)
    assert plan([spec], bodies=[0, 8]) == ({spec: (1, 0, 48)}, [0, 80])


def test_impossible_storage_is_refused():
    base = Spec(32, (0, 1))
    inner = Spec(32, (1, 2), storage_base=base, storage_base_offset=16)
    with pytest.raises(snugfit.InputError, match="cannot lie 16 bytes into a base of 32"):
        plan([base, inner])
    with pytest.raises(snugfit.InputError, match="not planned"):
        plan([inner])
    base.storage_base = inner
    with pytest.raises(snugfit.InputError, match="cycle"):
        plan([base, inner])
