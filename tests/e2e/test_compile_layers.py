"""Compiled convolutions, dense layers, products and pools agree with TFLite Micro."""

import math
import random
import re
from pathlib import Path

import numpy as np
import pytest

from command import refusal, write
from compiled import agrees, compile_model, expected_of, prove_compiled, run_on_host
from operators import ALL, BIASES, FLOAT, INT8, INT16, SCALES, Maker
from tflite_builder import Model, options, schema


class LayerMaker(Maker):
    """Every tensor has a scale and a zero point of its own."""

    def __init__(self, seed):
        super().__init__(Model().main, random.Random(seed))
        self.values = np.random.default_rng(self.chance.getrandbits(32))

    def tensor(self, shape, dtype, gain=1):
        scale = SCALES[dtype] and float(
            np.float32(SCALES[dtype] * gain * self.chance.uniform(1, 2))
        )
        zero_point = self.chance.randint(-40, 40) if dtype == INT8 else 0
        return self.graph.tensor(shape, dtype, scale, zero_point)

    def fed(self, shape, dtype):
        return self.graph.input(self.tensor(shape, dtype))

    def image(self, dtype):
        sides = [self.chance.choice([1, 2, 3, 5, 8, 11]) for _ in "hw"]
        channels = self.chance.choice([1, 2, 3, 4, 6, 12])
        return self.fed((self.chance.choice([1, 1, 2]), *sides, channels), dtype)

    def table(self, tensor):
        return self.graph.table.tensors[tensor.index]

    def vary_weights(self, name, x, weights, channels):
        table, draw = self.table(weights), self.chance.random()
        numbers = table.quantization
        if draw < 0.5:
            numbers.scale = (weights.scale * self.values.uniform(0.5, 1.5, channels)).tolist()
            numbers.zeroPoint = [0] * channels
            numbers.quantizedDimension = 3 * (name == "DEPTHWISE_CONV_2D")
        elif x.dtype == INT8 and draw < 0.7 and name != "TRANSPOSE_CONV":
            table.type, numbers.scale = schema.TensorType.INT4, [weights.scale * 16]
            packed = self.values.bytes((math.prod(weights.shape) + 1) // 2)
            table.buffer = self.graph.model.buffer(packed)
        elif x.dtype == INT8 and draw < 0.85 and name == "FULLY_CONNECTED":
            numbers.zeroPoint = [self.chance.randint(1, 9)]

    def bias(self, name, x, weights, channels):
        values, dtype = self.values.uniform(-1, 1, channels), BIASES[x.dtype]
        if x.dtype == FLOAT:
            return self.graph.constant(values, FLOAT)
        if x.dtype == INT16 and name in ("CONV_2D", "FULLY_CONNECTED"):
            dtype = self.chance.choice([dtype, "int32"])
        scale = x.scale * self.table(weights).quantization.scale[0]
        return self.graph.constant(values / scale, dtype, scale)

    def weighted(self, name, x, weights, shape, settings):
        if x.scale:
            self.vary_weights(name, x, weights, shape[-1])
        inputs = [self.numbers(shape), weights, x] if name == "TRANSPOSE_CONV" else [x, weights]
        # TFLite Micro cannot run a transposed convolution of int16 without a bias.
        if self.chance.random() < 0.75 or (name, x.dtype) == ("TRANSPOSE_CONV", INT16):
            inputs.append(self.bias(name, x, weights, shape[-1]))
        elif x.dtype == INT16 and name != "DEPTHWISE_CONV_2D":
            settings.quantizedBiasType = self.chance.choice([0, schema.TensorType.INT32])
        settings.fusedActivationFunction = self.activation()
        return [self.graph.apply(name, inputs, self.tensor(shape, x.dtype), settings)]

    def activation(self):
        return self.chance.choice([0, 0, 0, 1, 2, 3])

    def pool(self, name, x):
        result = super().pool(name, x)
        self.graph.table.operators[-1].builtinOptions.fusedActivationFunction = self.activation()
        return result

    def transposed(self, name, x):
        taps, strides = ([self.chance.randint(1, n) for _ in "hw"] for n in (4, 3))
        valid, channels = self.chance.randrange(2), self.chance.randint(1, 9)
        spare = [self.chance.randrange(stride) for stride in strides]
        sides = (np.array(x.shape[1:3]) - 1) * strides + (taps if valid else 1) + spare
        weights = self.weights(x, (channels, *taps, x.shape[3]), 2 * x.shape[3])
        settings = options("TransposeConv", padding=valid, strideH=strides[0], strideW=strides[1])
        return self.weighted(name, x, weights, (x.shape[0], *sides.tolist(), channels), settings)

    def product(self, name, x):
        turn_x, turn_y = (self.chance.random() < 0.5 for _ in "xy")
        rows, depth = x.shape[:1:-1] if turn_x else x.shape[2:]
        columns = self.chance.randint(1, 9)
        batches = [self.chance.choice([1, n if n > 1 else 3]) for n in x.shape[:2]]
        batches = batches[self.chance.choice([0, 0, 1, 2]) :]
        y = self.fed((*batches, *((columns, depth) if turn_y else (depth, columns))), x.dtype)
        shape = (*np.broadcast_shapes(x.shape[:2], batches), rows, columns)
        settings = options("BatchMatMul", adjX=turn_x, adjY=turn_y)
        return [self.graph.apply(name, [x, y], self.tensor(shape, x.dtype, 2 * depth), settings)]

    def finish(self, *outputs):
        self.graph.output(*outputs)
        return self.graph.model.to_bytes()


LAYERS = {
    "CONV_2D": LayerMaker.conv,
    "DEPTHWISE_CONV_2D": LayerMaker.depthwise,
    "FULLY_CONNECTED": LayerMaker.dense,
    "TRANSPOSE_CONV": LayerMaker.transposed,
    "BATCH_MATMUL": LayerMaker.product,
    "AVERAGE_POOL_2D": LayerMaker.pool,
    "MAX_POOL_2D": LayerMaker.pool,
    "L2_POOL_2D": LayerMaker.pool,
}


def names_for(dtype):
    return [name for name in LAYERS if dtype == FLOAT or name != "L2_POOL_2D"]


@pytest.mark.parametrize("dtype", ALL)
def test_every_layer_agrees(dtype):
    maker = LayerMaker(dtype)
    outputs = [LAYERS[name](maker, name, maker.image(dtype))[0] for name in names_for(dtype) * 14]
    prove_compiled(maker.finish(*outputs))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("dtype", ALL)
def test_chains_of_overlapping_layers_agree(dtype, seed):
    maker = LayerMaker(f"{dtype}{seed}")
    x = maker.fed((1 + seed, 23, 19, 6), dtype)
    for name in maker.chance.sample(names_for(dtype), 7):
        (x,) = LAYERS[name](maker, name, x)
    prove_compiled(maker.finish(x))


@pytest.mark.parametrize("dtype", [FLOAT, INT8])
def test_dense_weights_may_be_made_at_run_time(dtype):
    maker = LayerMaker(dtype)
    inputs = [maker.fed((5, 7), dtype), maker.fed((9, 7), dtype)]
    output = maker.tensor((5, 9), dtype, 16)
    maker.graph.op("FULLY_CONNECTED", inputs, [output], options("FullyConnected"))
    prove_compiled(maker.finish(output))


@pytest.mark.parametrize("dtype", [INT8, INT16])
def test_scales_are_multiplied_in_the_same_precision(dtype):
    """The ratio is a power of two in single precision, and just below it in double."""
    maker, outputs = LayerMaker(dtype), []
    graph, left, right = maker.graph, np.float32(0.1), np.float32(0.1)
    assert float(left) * float(right) < float(left * right)
    x = graph.input(graph.tensor((1, 20, 20, 2), dtype, left))
    for name, shape, settings, zero_point in [
        ("CONV_2D", (8, 1, 1, 2), options("Conv2D", strideH=1, strideW=1), 0),
        ("FULLY_CONNECTED", (8, 2), options("FullyConnected", keepNumDims=True), 0),
        (
            "FULLY_CONNECTED",
            (8, 2),
            options("FullyConnected", keepNumDims=True),
            int(dtype == INT8),
        ),
        ("BATCH_MATMUL", (2, 8), options("BatchMatMul"), 0),
    ]:
        values, kind = (
            maker.values.integers(-3, 4, shape),
            dtype if name == "BATCH_MATMUL" else INT8,
        )
        weights = graph.constant(values, kind, right, zero_point=zero_point)
        output = graph.tensor((1, 20, 20, 8), dtype, left * right * 8)
        outputs.append(graph.apply(name, [x, weights], output, settings))
    prove_compiled(maker.finish(*outputs))


def one_layer(name, dtype, *, depth=3, output=None, **changes):
    """Its input is 6 x 5 x 3, and it has no activation that could hide a wrong read."""
    maker = LayerMaker(name)
    x = maker.fed((1, 6, 5, 3), dtype)
    unit = {"strideH": 1, "strideW": 1}
    kind, fields, weights, shape = {
        "CONV_2D": ("Conv2D", unit, (6, 3, 3, depth), (1, 6, 5, 6)),
        "DEPTHWISE_CONV_2D": (
            "DepthwiseConv2D",
            unit | {"depthMultiplier": 2},
            (1, 3, 3, 6),
            (1, 6, 5, 6),
        ),
        "TRANSPOSE_CONV": (
            "TransposeConv",
            {"strideH": 2, "strideW": 2},
            (2, 3, 3, 3),
            (1, 12, 10, 2),
        ),
        "FULLY_CONNECTED": ("FullyConnected", {}, (6, depth), (30, 6)),
        "BATCH_MATMUL": ("BatchMatMul", {}, (depth, 6), (1, 6, 5, 6)),
    }.get(name, ("Pool2D", unit | {"filterHeight": 2, "filterWidth": 3}, None, x.shape))
    inputs = [x]
    if name == "BATCH_MATMUL":
        values = maker.values.uniform(-1, 1, weights) * (100 if x.scale else 1)
        inputs.append(maker.graph.constant(values, dtype, x.scale and 0.005))
    elif weights:
        inputs.append(maker.weights(x, weights, 9))
    if name == "TRANSPOSE_CONV":
        inputs = [maker.numbers(shape), *inputs[::-1]]
    result = maker.graph.like(x, output or shape)
    maker.graph.op(name, inputs, [result], options(kind, **fields | changes))
    return maker.finish(result)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((name, INT8) for name in names_for(INT8) if name != "MAX_POOL_2D"),
        *(
            (name, dtype)
            for name in ("CONV_2D", "BATCH_MATMUL", "AVERAGE_POOL_2D")
            for dtype in (INT16, FLOAT)
        ),
    ],
)
def test_the_output_could_be_no_closer(name, dtype):
    model = one_layer(name, dtype)
    expected = expected_of(model)
    compile_model(model)
    assert agrees(run_on_host(), expected)
    source = Path("net.c").read_text()
    start, *patch, output = map(int, re.findall(r"ROWS\(arena \+ (\d+)", source))
    assert output < start < output + expected[0].nbytes
    # A kernel that gathers patches may have read some pixels ahead.
    closer = start - (40 if patch else np.dtype(dtype).itemsize)
    Path("net.c").write_text(re.sub(rf"arena \+ {start}\b", f"arena + {closer}", source))
    assert not agrees(run_on_host(), expected)


@pytest.mark.parametrize(
    ("name", "dtype", "changes", "reason"),
    [
        ("CONV_2D", INT8, {"strideH": 0}, "stride or dilation is out of range"),
        ("CONV_2D", INT8, {"dilationWFactor": 2**30}, "stride or dilation is out of range"),
        ("CONV_2D", INT8, {"depth": 2}, "do not fit 3 input and 6 output channels"),
        ("CONV_2D", FLOAT, {"output": (1, 7, 5, 6)}, "6 places along an axis"),
        ("CONV_2D", FLOAT, {"fusedActivationFunction": 4}, "not a clamp"),
        ("DEPTHWISE_CONV_2D", INT8, {"output": (1, 6, 5, 9)}, "make 6 channels"),
        ("FULLY_CONNECTED", INT8, {"depth": 4}, "not 30 vectors of 4"),
        ("FULLY_CONNECTED", INT8, {"weightsFormat": 1}, "shuffled"),
        ("BATCH_MATMUL", FLOAT, {"depth": 4}, "do not agree"),
        ("L2_POOL_2D", INT8, {}, "no kernel for int8 to int8"),
    ],
)
def test_what_no_kernel_can_run_is_refused(name, dtype, changes, reason):
    model = write("model.tflite", one_layer(name, dtype, **changes))
    assert reason in refusal("compile", model, "-o", "net.c")
