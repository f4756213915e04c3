"""Compiled operators that only move elements give TFLite Micro's results, in the least memory."""

import math
import random
import re
from pathlib import Path

import numpy as np
import pytest

from command import macro, refusal, write
from compiled import RUNS, agrees, compile_model, expected_of, prove_compiled, run_on_host
from every_operator import EVERY_OPERATOR, FullMaker
from operators import ALL, FLOAT, INT8, INT16
from tflite_builder import Model, options

ON_IMAGES = "CONCATENATION PACK UNPACK SPLIT SPLIT_V SLICE STRIDED_SLICE PAD PADV2 TRANSPOSE GATHER"
ON_IMAGES = [*ON_IMAGES.split(), "RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR", "MIRROR_PAD"]
OTHERS = "REVERSE_V2 BROADCAST_TO FILL ZEROS_LIKE SHAPE GATHER_ND EMBEDDING_LOOKUP"
OTHERS = [*OTHERS.split(), "DYNAMIC_UPDATE_SLICE", "SPACE_TO_DEPTH"]


class Mover(FullMaker):
    """Varies the zero points, and the settings that FullMaker leaves fixed."""

    def __init__(self, seed=0):
        super().__init__(Model().main, random.Random(seed))

    def fed(self, shape, dtype):
        scale = self.chance.uniform(0.01, 0.1) if dtype in (INT8, INT16) else None
        zero = self.chance.randint(-100, 100) if dtype == INT8 else 0
        return self.graph.input(self.graph.tensor(shape, dtype, scale, zero))

    def image(self, dtype):
        sides = [self.chance.randint(1, most) for most in (2, 7, 7, 5)]
        return self.fed(sides, dtype)

    def finish(self, *outputs):
        self.graph.output(*outputs)
        return self.graph.model.to_bytes()

    def padded(self, name, x, margins, *more, settings=None):
        shape = (np.sum(margins, 1) + x.shape).tolist()
        return self.apply(name, [x, self.numbers(margins), *more], shape, settings)

    def any_pad(self, name, x):
        margins = [[self.chance.choice([0, 0, 1, 2]) for _ in "ab"] for _ in x.shape]
        return [self.padded(name, x, margins, *[self.partner(x, (1,))] * (name == "PADV2"))]

    def any_mirror_pad(self, name, x):
        mode = self.chance.randint(0, 1)
        margins = [[self.chance.randrange(min(n + mode, 3)) for _ in "ab"] for n in x.shape]
        return [self.padded(name, x, margins, settings=options("MirrorPad", mode=mode))]

    def resized(self, name, x, *sides):
        settings = options(name.title().replace("_", ""))
        return self.apply(name, [x, self.numbers(sides)], (1, *sides, x.shape[3]), settings)

    def turned(self, x, order):
        return self.apply("TRANSPOSE", [x, self.numbers(order)], [x.shape[i] for i in order])

    def joined(self, parts, axis):
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self.apply("CONCATENATION", parts, shape, options("Concatenation", axis=axis))

    def batched(self, name, x, block, margins, shape):
        return self.apply(name, [x, self.numbers(block), self.numbers(margins)], shape)

    def add(self, name, x):
        own = {"PADV2": Mover.any_pad, "MIRROR_PAD": Mover.any_mirror_pad}
        return own.get(name, EVERY_OPERATOR[name][0])(self, name, x)


def names_for(dtype, names):
    return [name for name in names if dtype in EVERY_OPERATOR[name][1]]


@pytest.mark.parametrize("dtype", ALL)
def test_every_operator_agrees_with_tflite_micro(dtype):
    maker = Mover(dtype)
    names = names_for(dtype, ON_IMAGES * 4 + OTHERS * 2)
    prove_compiled(maker.finish(*(y for n in names for y in maker.add(n, maker.image(dtype)))))


@pytest.mark.parametrize("dtype", ALL)
def test_chains_in_shared_memory_agree_with_tflite_micro(dtype):
    maker, outputs = Mover(f"chain {dtype}"), []
    x = maker.image(dtype)
    for name in maker.chance.choices(names_for(dtype, ON_IMAGES), k=60):
        x, *others = maker.add(name, x)
        outputs += others[-1:]
        if not 12 <= math.prod(x.shape) <= 3000:
            outputs.append(x)
            x = maker.image(dtype)
    prove_compiled(maker.finish(*outputs, x))


def test_other_ranks_and_widths_agree_with_tflite_micro():
    maker, outputs = Mover(), []
    for shape in [(5,), (3, 4), (2, 3, 4), (2, 3, 2, 3, 2)]:
        rank = len(shape)
        outputs += maker.any_pad("PAD", maker.fed(shape, "int32"))
        outputs += maker.any_pad("PAD", maker.fed(shape, INT8))
        outputs += maker.any_mirror_pad("MIRROR_PAD", maker.fed(shape, INT8))
        outputs.append(maker.turned(maker.fed(shape, INT8), maker.chance.sample(range(rank), rank)))
        for dtype in ("bool", "int64"):
            parts = [maker.fed(shape, dtype) for _ in "ab"]
            outputs.append(maker.joined([*parts, parts[0]], maker.chance.randrange(rank)))
    x = maker.fed((2, 3, 4, 5), INT8)
    indices = maker.numbers([[3, 0, 1], [2, 2, 0]])
    settings = options("Gather", axis=2, batchDims=1)
    outputs.append(maker.apply("GATHER", [x, indices], (2, 3, 3, 5), settings))
    outputs.append(maker.apply("GATHER_ND", [x, maker.numbers([[1, 2], [0, 1]])], (2, 4, 5)))
    outputs.append(maker.apply("REVERSE_V2", [x, maker.numbers([-1, 2])], x.shape))
    table = maker.graph.constant(np.arange(-6, 6).reshape(4, 3), INT8, 0.3)
    outputs += maker.typed("EMBEDDING_LOOKUP", [maker.numbers([3, 0]), table], (2, 3), FLOAT)
    for block, crops, batches, shape in [
        ([2, 3], [[1, 0], [2, 1]], (12, 3, 2, 2), (2, 5, 3, 2)),
        ([3], [[1, 1]], (3, 4, 2), (1, 10, 2)),
    ]:
        x = maker.fed(batches, INT8)
        outputs.append(maker.batched("BATCH_TO_SPACE_ND", x, block, crops, shape))
    prove_compiled(maker.finish(*outputs))


def test_indices_are_clamped_and_the_rest_agrees_with_numpy():
    """TFLite Micro has no TILE, fails on such indices, and leaves a batch's margins unset."""
    maker = Mover()
    data = np.arange(-60, 60, dtype=np.int8).reshape(2, 5, 4, 3)
    picks, starts = np.array([-(2**31), 3, 2**31 - 1, 1], np.int32), np.array([-5, 2**40, 1, 9])
    x, narrow, wide = maker.fed(data.shape, INT8), maker.fed([4], "int32"), maker.fed([4], "int64")
    patch = maker.graph.constant(np.full((1, 2, 2, 2), 99), INT8, x.scale)
    updated = data.copy()
    updated[0, 3:, 1:3, 1:] = 99
    margins = [[1, 0], [1, 1]]
    padded = np.pad(data, [[0, 0], *margins, [0, 0]], constant_values=x.zero_point)
    batches = padded.reshape(2, 3, 2, 2, 3, 3).transpose(2, 4, 0, 1, 3, 5).reshape(12, 3, 2, 3)
    cases = [
        ("GATHER", [x, narrow], data[:, [0, 3, 4, 1]], options("Gather", axis=1)),
        ("GATHER", [x, wide], data[..., [0, 2, 1, 2]], options("Gather", axis=-1)),
        ("GATHER_ND", [x, narrow], data[0, 3, 3, 1:2], None),
        ("DYNAMIC_UPDATE_SLICE", [x, patch, wide], updated, None),
        ("TILE", [x, maker.numbers([2, 1, 3, 2])], np.tile(data, [2, 1, 3, 2]), None),
        ("SPACE_TO_BATCH_ND", [x, maker.numbers([2, 3]), maker.numbers(margins)], batches, None),
    ]
    outputs = [maker.apply(name, inputs, want.shape, how) for name, inputs, want, how in cases]
    outputs.append(
        maker.graph.apply("EMBEDDING_LOOKUP", [narrow, x], maker.graph.like(x, (4, 5, 4, 3)))
    )
    expected = [case[2] for case in cases] + [data[[0, 1, 1, 1]]]
    compile_model(maker.finish(*outputs))
    write("in.bin", b"".join(value.tobytes() for value in (data, picks, starts)) * RUNS)
    assert agrees(run_on_host(), expected * RUNS)


MARGINS = [[0, 0], [1, 2], [2, 1], [1, 0]]
TRAILING = {
    "pad_constant": lambda m, x: m.padded("PAD", x, MARGINS),
    "pad_mirrored": lambda m, x: m.padded("MIRROR_PAD", x, MARGINS, settings=options("MirrorPad")),
    "copy_strided": lambda m, x: m.turned(x, [0, 1, 3, 2]),
    "copy_part": lambda m, x: m.joined([m.graph.constant(np.ones((1, 6, 4, 1)), FLOAT), x], 3),
    "resize_nearest": lambda m, x: m.resized("RESIZE_NEAREST_NEIGHBOR", x, 9, 7),
    "resize_bilinear_float": lambda m, x: m.resized("RESIZE_BILINEAR", x, 9, 7),
    "resize_bilinear_int8": lambda m, x: m.resized("RESIZE_BILINEAR", x, 9, 7),
    "space_to_batch": lambda m, x: m.batched(
        "SPACE_TO_BATCH_ND", x, [2, 2], [[0, 0], [0, 0]], (4, 3, 2, 3)
    ),
    "batch_to_space": lambda m, x: m.batched(
        "BATCH_TO_SPACE_ND", x, [2, 2], [[1, 0], [0, 1]], (1, 5, 3, 3)
    ),
}


@pytest.mark.parametrize("kernel", TRAILING)
def test_the_trail_is_taken_and_one_element_less_is_wrong(kernel):
    maker, dtype = Mover(), INT8 if kernel.endswith(INT8) else FLOAT
    x = maker.fed((4, 3, 2, 3) if kernel == "batch_to_space" else (1, 6, 4, 3), dtype)
    y = TRAILING[kernel](maker, x)
    model, width = maker.finish(y), np.dtype(dtype).itemsize
    expected = expected_of(model)
    compile_model(model)
    arena = macro("net.h", "ARENA_BYTES")
    assert arena < (math.prod(x.shape) + math.prod(y.shape)) * width
    assert agrees(run_on_host(), expected)

    # The first call finds its input one element lower, which is the same as a higher output.
    call = rf"{kernel}\(&op0\w*, ROWS\(arena \+ (\d+)"

    def closer(found):
        at, size = int(found[1]), math.prod(x.shape) * width
        move = f"memmove(arena + {at - width}, arena + {at}, {size});"
        return f"{move} {found[0]} - {width}"

    source, count = re.subn(call, closer, Path("net.c").read_text(), count=1)
    assert count == 1
    write("net.c", source)
    assert not agrees(run_on_host(), expected)


def test_parts_that_are_one_run_of_bytes_need_no_memory_of_their_own():
    maker = Mover()
    whole = maker.joined([maker.fed((1, rows, 4, 4), FLOAT) for rows in (2, 4)], 1)
    inputs = [maker.numbers(1), whole]
    parts = maker.cut("SPLIT", inputs, whole, [(1, 2, 4, 4)] * 3, options("Split", numSplits=3))
    prove_compiled(maker.finish(*parts))
    assert macro("net.h", "ARENA_BYTES") == 6 * 4 * 4 * 4
    assert "(&op" not in Path("net.c").read_text()


REFUSED = {
    "is negative": lambda m, x: m.padded("PAD", x, [[0, 0], [-1, 0], [0, 0], [0, 0]]),
    "wider than what it reflects": lambda m, x: m.padded(
        "MIRROR_PAD", x, [[1, 0]] * 4, settings=options("MirrorPad")
    ),
    "scale and zero point": lambda m, x: m.joined([x, m.fed(x.shape, INT8)], 1),
    "must be a constant": lambda m, x: m.apply("TRANSPOSE", [x, m.fed([4], "int32")], x.shape),
    "names axis 1 twice": lambda m, x: m.turned(x, [0, 1, 1, 3]),
    "reads outside": lambda m, x: m.apply(
        "SLICE", [x, m.numbers([0, 1, 0, 0]), m.numbers(x.shape)], x.shape
    ),
    "no kernel for int4": lambda m, x: m.apply("RESHAPE", [m.fed((2, 4), "int4")], (8,)),
    "no kernel for int16": lambda m, x: m.resized("RESIZE_BILINEAR", m.fed(x.shape, INT16), 2, 2),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_no_kernel_can_do_is_refused(message):
    maker = Mover()
    model = maker.finish(REFUSED[message](maker, maker.fed((1, 4, 4, 3), INT8)))
    assert message in refusal("compile", write("model.tflite", model), "-o", "net.c")
