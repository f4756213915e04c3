"""Compiled elementwise operators give TFLite Micro's results, in the bytes of their inputs."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

from command import macro, refusal, write
from compiled import RUNS, agrees, compile_model, expected_of, prove_compiled, run_on_host
from tflite_builder import Model, options

FLOAT, INT8, UINT8, INT16, INT32, BOOL = "float32", "int8", "uint8", "int16", "int32", "bool"
FUSING = {"ADD": "Add", "SUB": "Sub", "MUL": "Mul", "DIV": "Div"}
COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]


class Maker:
    """Each operator has inputs and an output of its own."""

    def __init__(self, seed=0):
        self.model, self.random = Model(), np.random.default_rng(seed)
        self.graph = self.model.main

    def tensor(self, shape, dtype, reach=4.0):
        """If it is quantised, it holds numbers up to about `reach`."""
        if dtype not in (INT8, UINT8, INT16):
            return self.graph.tensor(shape, dtype)
        scale = reach * self.random.uniform(0.7, 1.4) / (32768 if dtype == INT16 else 128)
        zero_point = 0 if dtype == INT16 else int(self.random.integers(-40, 40))
        return self.graph.tensor(shape, dtype, scale, zero_point + 128 * (dtype == UINT8))

    def fed(self, shape, dtype, reach=4.0):
        return self.graph.input(self.tensor(shape, dtype, reach))

    def holding(self, values, dtype, reach=4.0):
        like = self.tensor((), dtype, reach)
        return self.graph.constant(values, dtype, like.scale, zero_point=like.zero_point)

    def sweep(self, dtype, reach=4.0):
        """Every value of 8 bits; else a sample with both ends, or with halves."""
        if dtype == FLOAT:
            values = [*np.arange(-8, 8, 0.25), *self.random.uniform(-8, 8, 192)]
        else:
            values = np.linspace(np.iinfo(dtype).min, np.iinfo(dtype).max, 256).round()
        return self.holding(np.reshape(values, (2, 4, 8, 4)), dtype, reach)

    def shapes(self, count, rank=None):
        """Those of the inputs, and then the output's."""
        full = self.random.integers(
            2, 7, self.random.choice([1, 2, 3, 4, 4, 4]) if rank is None else rank
        )
        shapes = [
            tuple(np.where(self.random.random(len(full)) < 0.7, full, 1).tolist())
            for _ in range(count)
        ]
        shapes[-1] = shapes[-1][self.random.choice([0, 0, 0, 1, 3]) :]
        return *shapes, np.broadcast_shapes(*shapes)

    def add(self, name, inputs, output, settings=None):
        self.graph.output(self.graph.apply(name, inputs, output, settings))

    def prove(self):
        prove_compiled(self.model.to_bytes())


def fused(name, activation):
    return options(FUSING[name], fusedActivationFunction=activation) if name in FUSING else None


@pytest.mark.parametrize("dtype", [FLOAT, INT8, INT16, INT32])
def test_arithmetic_broadcasts(dtype):
    maker = Maker(1)
    for name in ["ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "PRELU"]:
        for turn in range(0 if (name, dtype) == ("PRELU", INT32) else 8):
            left, right, shape = maker.shapes(2)
            if name == "PRELU" or turn == 7:
                left = shape
            narrow = name == "PRELU" and dtype == INT16
            inputs = [maker.fed(left, dtype), maker.fed(right, INT8 if narrow else dtype)]
            reach = 30 if name == "SQUARED_DIFFERENCE" else 8
            maker.add(name, inputs, maker.tensor(shape, dtype, reach), fused(name, turn % 4))
    maker.prove()


def test_operands_may_have_eight_axes():
    maker, shape = Maker(), (1, 1, 1, 1, 1, 1, 2, 3)
    maker.add("ADD", [maker.fed(shape, FLOAT), maker.fed((3,), FLOAT)], maker.tensor(shape, FLOAT))
    compile_model(maker.model.to_bytes())
    given = np.arange(9, dtype=FLOAT)
    write("in.bin", given.tobytes() * RUNS)
    assert agrees(run_on_host(), [given[:6].reshape(2, 3) + given[6:]] * RUNS)


def test_division():
    maker = Maker(2)
    for activation in range(4):
        for name, dtype in [
            ("DIV", FLOAT),
            ("DIV", INT32),
            ("FLOOR_DIV", FLOAT),
            ("FLOOR_MOD", FLOAT),
        ]:
            left, right, shape = maker.shapes(2)
            divisors = maker.random.choice([-7, -2.5, 3, 1000 if dtype == INT32 else 0.1], right)
            inputs = [maker.fed(left, dtype), maker.holding(divisors, dtype)]
            maker.add(name, inputs, maker.tensor(shape, dtype), fused(name, activation))
    tenth = [maker.holding([value], FLOAT) for value in (1, 0.1)]
    maker.add("FLOOR_DIV", tenth, maker.tensor((1,), FLOAT))
    # TFLite Micro shifts by more than 31 bits unless the scales' ratio is about the divisor.
    for ratio, top in [(3.3, 7), (17.9, 63), (65, 255), (67, 255), (70.3, 255)]:
        x = maker.holding(np.arange(-128, 128).reshape(256, 1), INT8)
        for sign, zero_point in [(1, -128), (-1, 127)]:
            divisors = sign * np.arange(1, top + 1) + zero_point
            y = maker.graph.constant(divisors, INT8, 0.01, zero_point=zero_point)
            output = maker.graph.tensor((256, top), INT8, x.scale / y.scale / ratio, 5)
            maker.add("DIV", [x, y], output, fused("DIV", 0))
    maker.prove()


def test_comparisons_logic_and_selection():
    maker = Maker(3)
    for name in COMPARISONS:
        for dtype in [FLOAT, INT8, INT32] + [BOOL] * (name in COMPARISONS[:2]):
            left, right, shape = maker.shapes(2)
            maker.add(
                name, [maker.fed(left, dtype), maker.fed(right, dtype)], maker.tensor(shape, BOOL)
            )
        for dtype, values in [
            (FLOAT, [-1, 0, 2, np.nan]),
            (INT32, [-1, 0, 2, 9]),
            (INT8, range(-128, 128)),
        ]:
            inputs = [
                maker.holding(np.reshape(values, shape), dtype, 0.5) for shape in [(-1, 1), -1]
            ]
            maker.add(name, inputs, maker.tensor((len(values),) * 2, BOOL))
    for name in ["LOGICAL_AND", "LOGICAL_OR"] * 2:
        *shapes, shape = maker.shapes(2, 4)
        maker.add(name, [maker.fed(each, BOOL) for each in shapes], maker.tensor(shape, BOOL))
    maker.add("LOGICAL_NOT", [maker.fed((3, 9), BOOL)], maker.tensor((3, 9), BOOL))
    for dtype in [FLOAT, INT8, INT16]:
        for rank in [0, 2, 4, 4, 5]:
            flags, left, right, shape = maker.shapes(3, rank)
            x = maker.fed(left, dtype)
            inputs = [maker.fed(flags, BOOL), x, maker.graph.input(maker.graph.like(x, right))]
            maker.add("SELECT_V2", inputs, maker.graph.like(x, shape))
    maker.prove()


def test_sums_of_many_terms():
    maker = Maker(4)
    for dtype in [FLOAT, INT8]:
        for count in [2, 3, 5, 6, 9, 11]:
            x = maker.fed((2, 3, 4, 5), dtype)
            terms = [x, *(maker.graph.input(maker.graph.like(x)) for _ in range(count - 1))]
            maker.add("ADD_N", terms, maker.tensor(x.shape, dtype, 3 * count), options("AddN"))
        x = maker.fed((9, 40), dtype)
        maker.add("ADD_N", [x] * 7, maker.tensor(x.shape, dtype, 30), options("AddN"))
    maker.prove()


def test_conversions():
    maker = Maker(5)
    for source, targets in {
        FLOAT: [INT8, INT16],
        INT8: [INT8, UINT8, INT16, INT32],
        UINT8: [INT8],
        INT16: [INT8, INT16, INT32],
        INT32: [INT8, INT16],
    }.items():
        for target in targets * 3:
            if source == INT32:
                x = maker.graph.constant(maker.random.integers(-(10**6), 10**6, 99), INT32, 5e-6)
            else:
                x = maker.sweep(source)
            wide = target == INT32
            output = (
                maker.graph.tensor(x.shape, INT32, 3e-6) if wide else maker.tensor(x.shape, target)
            )
            maker.add("QUANTIZE", [x], output)
    x = maker.sweep(FLOAT)
    maker.add("QUANTIZE", [x], maker.graph.tensor(x.shape, INT8, 0.5, 3))
    for source in [INT8, UINT8, INT16]:
        maker.add("DEQUANTIZE", [maker.sweep(source)], maker.tensor(x.shape, FLOAT))
    types = [INT8, INT16, INT32, "uint32", FLOAT]
    for source in [*types, BOOL]:
        for target in types:
            given = maker.fed(x.shape, BOOL) if source == BOOL else maker.sweep(source)
            if (source, target) == (FLOAT, "uint32"):  # C leaves negative ones undefined.
                given = maker.holding(np.linspace(0, 4e9, 256).reshape(x.shape), FLOAT)
            maker.add("CAST", [given], maker.tensor(x.shape, target))
    maker.prove()


def test_functions_of_floats():
    maker = Maker(6)
    for name in [
        "ABS",
        "CEIL",
        "COS",
        "ELU",
        "EXP",
        "FLOOR",
        "HARD_SWISH",
        "NEG",
        "RELU",
        "RELU6",
        "ROUND",
        "SIN",
        "SQUARE",
    ]:
        x = maker.sweep(FLOAT)
        maker.add(name, [x], maker.graph.like(x))
    maker.add("LEAKY_RELU", [x], maker.graph.like(x), options("LeakyRelu", alpha=0.2))
    for name in ["LOG", "RSQRT", "SQRT"]:
        x = maker.holding(maker.random.uniform(0.01, 9, 50), FLOAT)
        maker.add(name, [x], maker.graph.like(x))
    maker.prove()


def test_functions_of_integers():
    maker = Maker(7)
    for dtype in [INT8, INT16]:
        for reach in [0.3, 1, 2, 4, 9, 40]:
            for name in ["ABS", "RELU", "RELU6"] + ["ELU", "HARD_SWISH"] * (dtype == INT8):
                x = maker.sweep(dtype, reach)
                maker.add(name, [x], maker.tensor(x.shape, dtype, reach))
            for alpha in [0.2, 1.5, -0.3]:
                settings = options("LeakyRelu", alpha=alpha)
                maker.add("LEAKY_RELU", [x], maker.tensor(x.shape, dtype, reach), settings)
            maker.add("ABS", [x], maker.graph.like(x))
            low, high = -128 if dtype == INT8 else 0, np.iinfo(dtype).max
            x = maker.graph.constant(range(low, high + 1), dtype, reach / high, zero_point=low)
            maker.add("RSQRT", [x], maker.tensor(x.shape, dtype, 9 / math.sqrt(reach)))
    maker.prove()


def test_multipliers_are_right_to_their_last_bits():
    """Taking a ratio of scales in the wrong precision changes about one int16 result in 1,000."""
    maker, shape = Maker(10), (64, 256)
    x, y = (maker.holding(maker.random.integers(-32768, 32768, shape), INT16) for _ in "xy")
    for _ in range(3):
        for name in ["ADD", "SUB", "MUL", "SQUARED_DIFFERENCE"]:
            maker.add(name, [x, y], maker.tensor(shape, INT16, 8), fused(name, 0))
        maker.add("PRELU", [x, maker.holding([77], INT8, 1)], maker.tensor(shape, INT16))
        maker.add("LEAKY_RELU", [x], maker.tensor(shape, INT16), options("LeakyRelu", alpha=0.9))
        for name in ["ABS", "RELU", "QUANTIZE"]:
            maker.add(name, [x], maker.tensor(shape, INT16))
    # Hard swish keeps 16 bits of its multiplier. These ratios are next to a tie between two.
    for tie in np.arange(20000.5, 30000, 250) / 2**14:
        scale = tie * float(np.float32(0.03))
        x = maker.graph.constant(range(-128, 128), INT8, scale, zero_point=-50)
        maker.add("HARD_SWISH", [x], maker.graph.tensor(x.shape, INT8, 0.03, -120))
    maker.prove()


def test_gelu_and_float16_follow_their_definitions():
    """TFLite Micro has neither."""
    maker = Maker()
    x = np.linspace(-5, 5, 101, dtype=FLOAT)
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    for approximate in [False, True]:
        settings = options("Gelu", approximate=approximate)
        maker.add("GELU", [maker.holding(x, FLOAT)], maker.tensor(x.shape, FLOAT), settings)
    maker.add("DEQUANTIZE", [maker.fed(halves.shape, "float16")], maker.tensor(halves.shape, FLOAT))
    compile_model(maker.model.to_bytes())
    write("in.bin", halves.tobytes() * RUNS)
    exact, by_tanh, widened = np.split(
        np.frombuffer(run_on_host(), FLOAT).reshape(RUNS, -1)[0], [101, 202]
    )
    assert np.allclose(exact, x / 2 * [1 + math.erf(v / math.sqrt(2)) for v in x], 0, 1e-5)
    assert np.allclose(
        by_tanh, x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))), 0, 1e-5
    )
    assert np.array_equal(widened, halves.astype(FLOAT), equal_nan=True)


def test_a_chain_runs_in_the_bytes_of_its_widest_tensor():
    maker, shape = Maker(8), (1, 8, 16, 8)
    x = maker.fed(shape, FLOAT)
    for name, dtype, other in [
        ("MUL", FLOAT, maker.holding(np.arange(8), FLOAT)),
        ("QUANTIZE", INT16, None),
        ("QUANTIZE", INT8, None),
        ("ADD", INT8, maker.holding(np.arange(16).reshape(16, 1), INT8)),
        ("HARD_SWISH", INT8, None),
        ("DEQUANTIZE", FLOAT, None),
        ("LESS", BOOL, maker.holding(0.5, FLOAT)),
    ]:
        inputs = [x, other] if other else [x]
        x = maker.graph.apply(name, inputs, maker.tensor(shape, dtype), fused(name, 0))
    maker.graph.output(x)
    maker.prove()
    assert macro("net.h", "ARENA_BYTES") < 1.3 * 4 * math.prod(shape)


@pytest.mark.parametrize(
    ("name", "source", "target"),
    [
        ("DEQUANTIZE", INT8, FLOAT),
        ("QUANTIZE", INT8, INT16),
        ("CAST", INT16, INT32),
        ("SELECT_V2", BOOL, FLOAT),
    ],
)
def test_a_wider_output_can_start_no_closer(name, source, target):
    maker, shape = Maker(9), (5, 13)  # 64 elements and one more keep the least distance aligned.
    others = [maker.holding(value, FLOAT) for value in (0.3, 0)] if source == BOOL else []
    maker.add(name, [maker.fed(shape, source), *others], maker.tensor(shape, target))
    model = maker.model.to_bytes()
    expected = expected_of(model)
    compile_model(model)
    assert agrees(run_on_host(), expected)
    width, text = np.dtype(source).itemsize, Path("net.c").read_text()
    distance = 64 * (np.dtype(target).itemsize - width)
    assert set(re.findall(r"arena \+ (\d+)", text)) == {"0", str(distance)}
    write("net.c", text.replace(f"arena + {distance}", f"arena + {distance - width}"))
    assert not agrees(run_on_host(), expected)


@pytest.mark.parametrize(
    ("name", "inputs", "output", "message"),
    [
        ("ADD", [((2, 3), FLOAT), ((2,), FLOAT)], ((2, 3), FLOAT), "do not broadcast"),
        ("MUL", [((3,), FLOAT), ((3,), FLOAT)], ((2, 3), FLOAT), "do not broadcast"),
        ("ADD", [((3,), FLOAT), ((3,), INT32)], ((3,), FLOAT), "no kernel for float32, int32"),
        ("SUB", [((3,), FLOAT)], ((3,), FLOAT), "no kernel for"),
        ("RELU", [((3,), FLOAT)], ((4,), FLOAT), "3 elements and its output 4"),
        ("RELU", [((3,), INT8)], ((3,), INT8, 0.1), "needs one scale"),
        ("ELU", [((3,), INT8, 0.1, 300)], ((3,), INT8, 0.1), "zero point within its type"),
        ("HARD_SWISH", [((3,), INT8, 0.5)], ((3,), INT8, 0.001), "less than 128 times"),
        ("ADD_N", [((3,), INT8, 0.1), ((3,), INT8, 0.2)], ((3,), INT8, 0.1), "differ in scale"),
        ("CAST", [((3,), "int64")], ((3,), INT32), "no kernel for int64"),
        ("SELECT", [((3,), BOOL), *[((3, 3), FLOAT)] * 2], ((3, 3), FLOAT), "the first axis"),
    ],
)
def test_what_no_kernel_takes_is_refused(name, inputs, output, message):
    maker = Maker()
    given = [maker.graph.input(maker.graph.tensor(*each)) for each in inputs]
    maker.add(name, given, maker.graph.tensor(*output))
    assert message in refusal(
        "compile", write("model.tflite", maker.model.to_bytes()), "-o", "net.c"
    )
