"""Seeded convolutional networks that are narrow at both ends and wide between, so tiling pays."""

import math
import random

import numpy as np

from operators import (
    ALL,
    BIASES,
    FLOAT,
    INT8,
    INT16,
    OPERATORS,
    SCALES,
    SETTINGS,
    Maker,
    add_operator,
    along,
)
from tflite_builder import Model, fill, options, schema

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
FUSED = schema.ActivationFunctionType
ROWS, COLUMNS, DEPTH = 1, 2, 3
SHORTEST_SIDE_TO_STRIDE = 24


class Cnn(Maker):
    """Each tensor has its own scale and zero point, so a piece that takes another's is seen."""

    def __init__(self, seed):
        self.model = Model()
        super().__init__(self.model.main, random.Random(seed))
        self.noise = np.random.default_rng(seed)
        self.pick = self.chance.choice

    def activation(self, shape, dtype):
        scale = SCALES[dtype] and SCALES[dtype] * self.chance.uniform(0.8, 1.25)
        zero_point = self.chance.randint(-20, 20) if dtype == INT8 else 0
        return self.graph.tensor(shape, dtype, scale, zero_point)

    def source(self, shape, dtype):
        return self.graph.input(self.activation(shape, dtype))

    def filtered(self, name, x, shape, axis, sides, settings):
        """`axis` of the weights' `shape` runs over the output's channels."""
        channels = shape[axis]
        weights = self.weights(x, shape, math.prod(shape) // channels)
        offsets, scale = self.noise.uniform(-0.3, 0.3, channels), None
        if x.scale:
            scale = x.scale * weights.scale
            offsets /= scale
        bias = self.graph.constant(offsets, BIASES[x.dtype], scale)
        if x.scale and self.chance.random() < 0.8:
            factors = self.noise.uniform(0.7, 1.3, channels)
            for tensor, dimension in [(weights, axis), (bias, 0)]:
                fill(
                    self.graph.table.tensors[tensor.index].quantization,
                    scale=(factors * tensor.scale).tolist(),
                    zeroPoint=[0] * channels,
                    quantizedDimension=dimension,
                )
        if channels >= 8:  # Clipping can silence every channel of a narrow tensor.
            settings.fusedActivationFunction = self.pick([FUSED.NONE, FUSED.RELU, FUSED.RELU6])
        output = self.activation((x.shape[0], *sides, channels), x.dtype)
        return self.graph.apply(name, [x, weights, bias], output, settings)

    def sliding(self, x, taps, strides, padding, dilations=None):
        """The output's height and width, and the options that all windows have."""
        spans = (np.array(taps) - 1) * (dilations or 1) if padding == VALID else 0
        sides = -(-(np.array(x.shape[ROWS:DEPTH]) - spans) // strides)
        fields = {"padding": padding, "strideH": strides[0], "strideW": strides[1]}
        if dilations:
            fields |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
        return sides.tolist(), fields

    def conv_2d(self, x, channels, taps=(1, 1), strides=(1, 1), padding=SAME, dilations=(1, 1)):
        sides, fields = self.sliding(x, taps, strides, padding, dilations)
        shape = (channels, *taps, x.shape[DEPTH])
        return self.filtered("CONV_2D", x, shape, 0, sides, options("Conv2D", **fields))

    def depthwise_2d(self, x, taps, strides=(1, 1), padding=SAME, dilations=(1, 1), multiplier=1):
        sides, fields = self.sliding(x, taps, strides, padding, dilations)
        settings = options("DepthwiseConv2D", depthMultiplier=multiplier, **fields)
        shape = (1, *taps, x.shape[DEPTH] * multiplier)
        return self.filtered("DEPTHWISE_CONV_2D", x, shape, DEPTH, sides, settings)

    def pool_2d(self, x, taps, strides=(1, 1), padding=SAME):
        sides, fields = self.sliding(x, taps, strides, padding)
        settings = options("Pool2D", filterHeight=taps[0], filterWidth=taps[1], **fields)
        name = self.pick(["AVERAGE_POOL_2D", "MAX_POOL_2D"])
        return self.apply(name, [x], (x.shape[0], *sides, x.shape[DEPTH]), settings)

    def taps(self):
        return self.pick([(3, 3), (self.pick([1, 2, 3, 4, 5]), self.pick([1, 2, 3]))])

    def dilations(self):
        return self.pick([(1, 1), (1, 1), (self.pick([1, 2, 3]), self.pick([1, 2]))])

    def padding(self):
        return self.pick([SAME, SAME, VALID])

    def strides(self, x, choices):
        return self.pick(choices) if min(x.shape[ROWS:DEPTH]) >= SHORTEST_SIDE_TO_STRIDE else (1, 1)

    def windowed(self, x, strides=(1, 1), padding=SAME):
        if self.chance.random() < 0.3:
            return self.pool_2d(x, self.taps(), strides, padding)
        return self.depthwise_2d(x, self.taps(), strides, padding, self.dilations())

    def padded(self, x, axes):
        margins = np.zeros((4, 2), int)
        margins[axes] = self.noise.integers(0, 3, (len(axes), 2))
        name, inputs = self.pick(["PAD", "PAD", "PADV2"]), [x, self.numbers(margins)]
        if name == "PADV2":
            buffer = self.model.buffer(np.array([3], x.dtype).tobytes())
            inputs.append(self.graph.like(x, (1,), buffer=buffer))
        return self.apply(name, inputs, (margins.sum(1) + x.shape).tolist())

    def combined(self, name, x, other):
        output = self.activation(x.shape, x.dtype)
        return self.graph.apply(name, self.chance.sample([x, other], 2), output, SETTINGS[name])

    def turned(self, x, order):
        return self.apply("TRANSPOSE", [x, self.numbers(order)], [x.shape[axis] for axis in order])

    def converted(self, x, dtype):
        name = "DEQUANTIZE" if dtype == FLOAT else "QUANTIZE"
        return self.graph.apply(name, [x], self.activation(x.shape, dtype))

    def widened(self, x):
        channels = self.pick([12, 16, 19, 24])
        if self.chance.random() < 0.15:
            return self.depthwise_2d(x, self.taps(), multiplier=channels // x.shape[DEPTH])
        strides = self.strides(x, [(1, 1)] * 5 + [(2, 1), (1, 2)])
        taps = self.pick([(1, 1), self.taps()])
        return self.conv_2d(x, channels, taps, strides, self.padding(), self.dilations())

    def narrowed(self, x):
        strides = self.strides(x, [(2, 2), (2, 2), (3, 2), (2, 3), (3, 3)])
        if self.chance.random() < 0.3:
            x = self.windowed(self.padded(x, [ROWS, COLUMNS]), strides, VALID)
        else:
            x = self.windowed(x, strides, self.padding())
        return self.conv_2d(x, self.pick([2, 3, 4]), self.pick([(1, 1), (1, 1), (3, 2)]))

    def stem(self, dtype):
        sides = [self.chance.randint(37, 66), self.chance.randint(33, 50)]
        batch, channels = self.pick([1, 1, 1, 1, 2]), self.pick([1, 2, 3])
        given = self.pick([dtype] * 5 + [FLOAT])
        if self.chance.random() < 0.15:
            x = self.turned(self.source((batch, channels, *sides), given), [0, 2, 3, 1])
        else:
            x = self.source((batch, *sides, channels), given)
        return x if given == dtype else self.converted(x, dtype)

    def finish(self, *outputs):
        """Names the ends, and adds a signature and metadata."""
        self.graph.output(*outputs)
        table, ends = self.graph.table, {}
        for role, indices in [("inputs", table.inputs), ("outputs", table.outputs)]:
            ends[role] = []
            for place, index in enumerate(indices):
                table.tensors[index].name = f"{role}:{place}"
                ends[role].append(
                    fill(schema.TensorMapT(), name=f"{role}{place}", tensorIndex=index)
                )
        signature = fill(schema.SignatureDefT(), signatureKey="serve", **ends)
        fill(self.model.root, description="made for a test", signatureDefs=[signature])
        self.model.metadata("labels", b"cat\ndog\n")
        return self.model.to_bytes()


def window(cnn, x):
    return cnn.windowed(x, cnn.strides(x, [(1, 1)] * 4 + [(2, 1), (1, 2)]), cnn.padding())


def padded_window(cnn, x):
    return cnn.windowed(cnn.padded(x, [ROWS, COLUMNS]), padding=cnn.pick([VALID, VALID, SAME]))


def more_channels(cnn, x):
    return cnn.padded(x, [DEPTH])


def residual(cnn, x):
    return cnn.combined(cnn.pick(["ADD", "ADD", "SUB"]), x, cnn.windowed(x))


def bottleneck(cnn, x):
    inner = cnn.conv_2d(cnn.conv_2d(x, 3), 3, cnn.taps(), dilations=cnn.dilations())
    return cnn.combined("ADD", x, cnn.conv_2d(inner, x.shape[DEPTH]))


def gate(cnn, x):
    """By one channel of the same pixels."""
    return cnn.combined("MUL", x, cnn.conv_2d(x, 1))


def activation(cnn, x):
    name = cnn.pick(["LEAKY_RELU", "RELU", "TANH", "LOGISTIC", "SOFTMAX"])
    return (cnn.unary if "RELU" in name else cnn.squashing)(name, x)[0]


def prelu(cnn, x):
    return activation(cnn, x) if x.dtype == INT16 else cnn.prelu("PRELU", x)[0]


def broadcast(cnn, x):
    """Of a constant or a further input, which may vary along the axes that are cut."""
    _, rows, columns, depth = x.shape
    shapes = [(1,), (depth,), (columns, 1), (1, 1, 1, depth), (1, rows, 1, 1), (rows, columns, 1)]
    shape = cnn.pick(shapes)
    other = cnn.source(shape, x.dtype) if cnn.chance.random() < 0.3 else cnn.weights(x, shape, 1)
    if other.dtype != x.dtype:
        other = cnn.graph.constant(cnn.noise.uniform(1000, 5000, shape), INT16, SCALES[INT16])
    return cnn.combined(cnn.pick(["ADD", "MUL", "SUB"]), x, other)


def branches(cnn, x):
    parts = [x, cnn.pool_2d(x, cnn.taps())]
    cnn.chance.shuffle(parts)
    axis = cnn.pick([DEPTH] * 4 + [ROWS, COLUMNS])
    settings = options("Concatenation", axis=cnn.written(axis))
    return cnn.apply("CONCATENATION", parts, along(x.shape, axis, 2 * x.shape[axis]), settings)


def upsampled(cnn, x):
    factors = cnn.pick([(2, 2), (2, 2), (4, 2), (1, 2)])
    small = cnn.windowed(x, factors)
    sides = np.multiply(small.shape[ROWS:DEPTH], factors).tolist()
    settings = options("ResizeNearestNeighbor", halfPixelCenters=cnn.pick([False, True]))
    shape = (x.shape[0], *sides, x.shape[DEPTH])
    return cnn.apply("RESIZE_NEAREST_NEIGHBOR", [small, cnn.numbers(sides)], shape, settings)


def transposed(cnn, x):
    return cnn.turned(x, [0, 2, 1, 3])


def requantised(cnn, x):
    other = cnn.pick([dtype for dtype in ALL if dtype != x.dtype])
    return cnn.converted(cnn.converted(x, other), x.dtype)


def dense_rows(cnn, x):
    settings = options("FullyConnected", keepNumDims=True)
    return cnn.filtered(
        "FULLY_CONNECTED", x, (12, x.shape[DEPTH]), 0, x.shape[ROWS:DEPTH], settings
    )


BLOCKS = [
    *[window, padded_window, more_channels, residual, bottleneck, gate, activation, prelu],
    *[broadcast, branches, upsampled, transposed, requantised, dense_rows],
]


def random_cnn(seed) -> bytes:
    """Any run of 42 seeds has each block in each type."""
    cnn = Cnn(seed)
    x, outputs = cnn.widened(cnn.stem(ALL[seed % len(ALL)])), []
    blocks = [BLOCKS[seed % len(BLOCKS)], *cnn.chance.sample(BLOCKS, cnn.pick([0, 1, 1, 2]))]
    for block in cnn.chance.sample(blocks, len(blocks)):
        x = block(cnn, x)
        if cnn.chance.random() < 0.12:
            outputs.append(cnn.conv_2d(x, 1, strides=(2, 2)))
    x = cnn.narrowed(x)
    if cnn.chance.random() < 0.3:
        outputs.append(x)
        x = cnn.narrowed(cnn.conv_2d(x, 48))
    return cnn.finish(*outputs, x)


def round_any_operator(seed) -> bytes:
    """With any of its settings, whether or not it can be tiled."""
    cnn, name = Cnn(seed), list(OPERATORS)[seed % len(OPERATORS)]
    dtype = cnn.pick(OPERATORS[name][1])
    source = cnn.source((1, cnn.pick([37, 40]), cnn.pick([30, 33]), 2), dtype)
    (wide,) = cnn.rescaled(cnn.conv_2d(source, 12, (3, 3)))
    x = cnn.depthwise_2d(add_operator(cnn, name, wide)[0], (3, 3), (2, 2))
    return cnn.finish(cnn.conv_2d(x, 2))


def hourglass(dtype=INT8, between=lambda cnn, x: x) -> bytes:
    """Two 3x3 windows on a wide tensor, then a strided one."""
    cnn = Cnn(0)
    x = cnn.conv_2d(cnn.source((1, 45, 39, 2), dtype), 24, (3, 3))
    x = cnn.depthwise_2d(between(cnn, x), (3, 3))
    return cnn.finish(cnn.conv_2d(x, 4, (3, 3), (2, 2)))
