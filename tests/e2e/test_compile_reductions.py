"""Compiled softmaxes, norms, reductions and cumulative sums agree with TFLite Micro."""

import random
import re
from pathlib import Path

import numpy as np
import pytest

import compiled
from command import macro, refusal, write
from operators import ALL, FLOAT, INT8, INT16, RANGES
from tflite_builder import Model, options, schema

NORMALISERS = [("SOFTMAX", dtype, dtype) for dtype in ALL] + [("SOFTMAX", INT8, INT16)]
NORMALISERS += [
    (name, dtype, dtype) for name in ("LOG_SOFTMAX", "L2_NORMALIZATION") for dtype in (FLOAT, INT8)
]
REDUCERS = [(name, dtype) for name in ("MEAN", "SUM") for dtype in ALL] + [("REDUCE_ALL", "bool")]
REDUCERS += [
    (name, dtype)
    for name in ("REDUCE_MAX", "REDUCE_MIN", "ARG_MAX", "ARG_MIN")
    for dtype in (FLOAT, INT8)
]


class Builder:
    """Each operator has an input and an output of its own."""

    def __init__(self, seed=0):
        self.model, self.chance = Model(), random.Random(seed)
        self.graph = self.model.main

    def shape(self, most_axes):
        rank = self.chance.randint(1, most_axes)
        return [self.chance.choice([1, 2, 3, 5, 7][: 9 - rank]) for _ in range(rank)]

    def fed(self, shape, dtype, scale=None):
        if dtype == INT8:
            scale = scale or 2 ** self.chance.uniform(-8, 0)
        if dtype == INT16:
            scale = scale or 2 ** self.chance.uniform(-15, -10)
        zero = self.chance.randint(-100, 100) if dtype == INT8 else 0
        return self.graph.input(self.graph.tensor(shape, dtype, scale, zero))

    def rescaled(self, x, shape, gain):
        scale = x.scale and x.scale * gain * self.chance.uniform(0.7, 2)
        zero = self.chance.randint(-30, 30) if x.dtype == INT8 else 0
        return self.graph.tensor(shape, x.dtype, scale, zero)

    def add(self, name, inputs, output, settings=None):
        self.graph.output(self.graph.apply(name, inputs, output, settings))

    def normalise(self, name, x, dtype):
        limits = RANGES.get((name, dtype), ()) if dtype == x.dtype else (2**-16, -(2**15))
        settings = {
            "SOFTMAX": options("Softmax", beta=self.chance.choice([1, 1, 0.3, 2.5])),
            "L2_NORMALIZATION": options("L2Norm"),
        }
        self.add(name, [x], self.graph.tensor(x.shape, dtype, *limits), settings.get(name))

    def reduce(self, name, x, axes):
        is_index, reduced = name.startswith("ARG"), {axis % len(x.shape) for axis in axes}
        keeps = not is_index and self.chance.random() < 0.5
        shape = [
            1 if i in reduced else n for i, n in enumerate(x.shape) if keeps or i not in reduced
        ]
        settings = options("Reducer", keepDims=keeps)
        if is_index:
            output = self.graph.tensor(shape, "int32")
            settings = options(name.title().replace("_", ""), outputType=schema.TensorType.INT32)
        elif name.startswith("REDUCE"):
            output = self.graph.like(x, shape)
        else:
            terms = np.prod([x.shape[axis] for axis in reduced])
            output = self.rescaled(x, shape, terms if name == "SUM" else 1)
        self.add(name, [x, self.graph.constant(axes, "int32")], output, settings)

    def accumulate(self, x, axis, exclusive=False, reverse=False):
        inputs = [x, self.graph.constant(axis, "int32")]
        settings = options("Cumsum", exclusive=exclusive, reverse=reverse)
        self.add("CUMSUM", inputs, self.rescaled(x, x.shape, x.shape[axis]), settings)

    def to_bytes(self):
        return self.model.to_bytes()


def test_normalisers_agree_on_random_shapes_and_scales():
    builder = Builder()
    for name, given, made in NORMALISERS * 8:
        shape = [*builder.shape(4)[1:], builder.chance.choice([1, 2, 10, 37, 300])]
        builder.normalise(name, builder.fed(shape, given), made)
    compiled.prove_compiled(builder.to_bytes())


def test_integer_normalisers_agree_on_many_vectors_and_extreme_scales():
    """A wrong last bit of a reciprocal, a root or a logarithm shows in few outputs."""
    builder = Builder()
    for name, given, made in NORMALISERS:
        for scale in [1e-6, 0.003, 0.04, 0.3, 40] if given != FLOAT else []:
            for shape in [(3000, 2), (1000, 24)]:
                x = builder.fed(shape, given, scale / (256 if given == INT16 else 1))
                builder.normalise(name, x, made)
    compiled.prove_compiled(builder.to_bytes())


def test_a_softmax_of_many_equal_classes_rounds_to_zero():
    """TFLite Micro aborts once the sum reaches 512."""
    builder = Builder()
    builder.normalise("SOFTMAX", builder.fed((1, 9000), INT8), INT8)
    compiled.compile_model(builder.to_bytes())
    Path("in.bin").write_bytes(bytes(9000 * compiled.RUNS))
    assert set(compiled.run_on_host()) == {0x80}


@pytest.mark.parametrize("seed", range(2))
def test_reductions_agree_over_any_axes(seed):
    builder = Builder(seed)
    for name, dtype in REDUCERS * 6:
        shape = builder.shape(6)
        count = 1 if name in ("ARG_MAX", "ARG_MIN", "REDUCE_ALL") else builder.chance.randint(1, 4)
        axes = builder.chance.choices(range(-len(shape), len(shape)), k=count)
        builder.reduce(name, builder.fed(shape, dtype), axes)
    for dtype in ALL:
        builder.reduce("MEAN", builder.fed((2, 7, 7, 200), dtype), [1, 2])
        builder.reduce("MEAN", builder.fed((2, 3) * 4, dtype), list(range(seed, 8, 2)))
        builder.reduce("SUM", builder.fed((2, 3), dtype), [])
    compiled.prove_compiled(builder.to_bytes())


def test_cumulative_sums_agree_in_each_direction():
    builder = Builder()
    for dtype in (FLOAT, INT8):
        for case in range(24):
            shape = builder.shape(5)
            axis = builder.chance.randrange(-len(shape), len(shape))
            builder.accumulate(builder.fed(shape, dtype), axis, case & 1, case >> 1 & 1)
    compiled.prove_compiled(builder.to_bytes())


@pytest.mark.parametrize(
    ("dtype", "build"),
    [
        (INT8, lambda builder, x: builder.normalise("SOFTMAX", x, INT8)),
        (INT16, lambda builder, x: builder.normalise("SOFTMAX", x, INT16)),
        (FLOAT, lambda builder, x: builder.normalise("LOG_SOFTMAX", x, FLOAT)),
        (INT8, lambda builder, x: builder.reduce("MEAN", x, [1, 2])),
        (FLOAT, lambda builder, x: builder.reduce("ARG_MIN", x, [1])),
        (INT8, lambda builder, x: builder.accumulate(x, 1, exclusive=True, reverse=True)),
    ],
)
def test_an_operator_needs_no_more_memory_than_its_input(dtype, build):
    builder = Builder()
    build(builder, builder.fed((2, 4, 6, 16), dtype))
    compiled.prove_compiled(builder.to_bytes())
    assert macro("net.h", "ARENA_BYTES") == 2 * 4 * 6 * 16 * np.dtype(dtype).itemsize


@pytest.mark.parametrize(
    ("width", "distance", "build"),
    [
        (2, 16, lambda b: b.normalise("SOFTMAX", b.fed((1, 17), INT8, 0.02), INT16)),
        (4, 48, lambda b: b.reduce("ARG_MAX", b.fed((3, 17), INT8), [0])),
    ],
)
def test_a_wider_output_cannot_lie_one_element_closer(width, distance, build):
    builder = Builder()
    build(builder)
    expected = compiled.expected_of(builder.to_bytes())
    compiled.compile_model(builder.to_bytes())
    assert compiled.agrees(compiled.run_on_host(), expected)
    source, moves = re.subn(
        rf"arena \+ {distance}\b", f"arena + {distance - width}", Path("net.c").read_text()
    )
    assert moves == 2
    write("net.c", source)
    # An input that changes under the kernel can send it outside a table, which a sanitizer stops.
    assert not compiled.agrees(compiled.run_on_host(flags=[]), expected)


@pytest.mark.parametrize(("reverse", "distance"), [(False, 12), (True, 13)])
def test_a_cumulative_sum_below_its_input_must_clear_all_but_its_last_step(reverse, distance):
    """The planner prefers to work in place, so the input is moved up by hand."""
    builder = Builder()
    builder.accumulate(builder.fed((5, 3), FLOAT), 0, reverse=reverse)
    expected = compiled.expected_of(builder.to_bytes())
    compiled.compile_model(builder.to_bytes())
    source = Path("net.c").read_text()
    write("net.h", re.sub(r"ARENA_BYTES \d+", "ARENA_BYTES 128", Path("net.h").read_text()))
    for elements in (distance, distance - 1):
        moved = source
        for place in ("return arena + ", "&op0, ROWS(arena + "):
            moved = moved.replace(f"{place}0", f"{place}{4 * elements}", 1)
        write("net.c", moved)
        assert compiled.agrees(compiled.run_on_host(), expected) == (elements == distance)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda b: b.normalise("SOFTMAX", b.fed([4], FLOAT), INT8), "no kernel for float32 to"),
        (lambda b: b.normalise("SOFTMAX", b.fed([4], INT8, 1e-9), INT8), "must be above 2^-26"),
        (lambda b: b.normalise("L2_NORMALIZATION", b.fed([140000], INT8), INT8), "could overflow"),
        (lambda b: b.add("LOG_SOFTMAX", [x := b.fed([4], INT8)], b.graph.like(x)), "scale 1/16"),
        (lambda b: b.reduce("MEAN", b.fed([4, 4], INT8), [2]), "has no axis 2"),
        (lambda b: b.reduce("SUM", b.fed([4, 0], FLOAT), [1]), "its input is empty"),
        (
            lambda b: b.add("SUM", [x := b.fed([4], FLOAT), b.fed([1], "int32")], b.graph.like(x)),
            "must be a constant",
        ),
        (
            lambda b: b.add(
                "SUM", [x := b.fed([4], FLOAT), b.graph.constant([0], "int32")], b.graph.like(x)
            ),
            "its axes leave 1",
        ),
        (lambda b: b.accumulate(b.fed([4], INT16), 0), "no kernel for int16"),
    ],
)
def test_what_no_kernel_can_do_is_refused(build, message):
    builder = Builder()
    build(builder)
    model = write("model.tflite", builder.to_bytes())
    assert message in refusal("compile", model, "-o", "net.c")
