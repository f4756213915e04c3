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


def with_unit_axis(cnn, x):
    """Drops the batch and adds it again, in any of the ways that converters write that."""
    small = x.shape[1:]
    x = cnn.pick(
        [
            lambda: cnn.reshaped(x, small),
            lambda: cnn.apply("RESHAPE", [x], small, options("Reshape", newShape=list(small))),
            lambda: cnn.apply("SQUEEZE", [x], small, options("Squeeze", squeezeDims=[0])),
            lambda: cnn.apply("SQUEEZE", [x], small, options("Squeeze")),
        ]
    )()
    x = cnn.combined("ADD", x, x) if cnn.chance.random() < 0.5 else x
    if cnn.chance.random() < 0.5:
        return cnn.reshaped(x, (1, *small))
    return cnn.apply("EXPAND_DIMS", [x, cnn.numbers(cnn.pick([0, -4]))], (1, *small))


def keras_conv_1d(cnn, dtype):
    x = cnn.source((1, cnn.chance.randint(1500, 2100), 2), dtype)
    for layer in [
        lambda x: cnn.conv_2d(x, 24, (1, cnn.pick([3, 4])), padding=cnn.padding()),
        lambda x: cnn.depthwise_2d(x, (1, 3), dilations=(1, cnn.pick([1, 2]))),
        lambda x: cnn.pool_2d(x, (1, 8), (1, 8), cnn.padding()),
        lambda x: cnn.conv_2d(x, 2),
    ]:
        x = layer(cnn.apply("EXPAND_DIMS", [x, cnn.numbers(-3)], (1, 1, *x.shape[1:])))
        x = cnn.reshaped(x, (1, *x.shape[2:]))
    return [x]


def decoded(cnn, x):
    """A convolution whose filter, and at times its bias, are indices of four bits into tables."""
    x = cnn.conv_2d(x, x.shape[DEPTH], cnn.taps())
    table, packed, outputs = cnn.graph.table, [], []
    reader = table.operators.pop()
    for index in reader.inputs[1 : cnn.pick([2, 3])]:
        tensor = table.tensors[index]
        dtype = {0: FLOAT, 2: "int32", 4: "int64", 9: INT8}[tensor.type]
        values = np.frombuffer(cnn.model.root.buffers[tensor.buffer].data, dtype)
        channels = len(tensor.quantization.scale) if tensor.quantization else 1
        header = np.array([0, 1, 0, 0, 1, 4, 16, *[0] * 9], np.uint8)
        entries = cnn.noise.choice(values, 16 * channels).view(np.uint8)
        indices = cnn.noise.integers(0, 256, (len(values) + 1) // 2)
        packed += [cnn.graph.constant(v, "uint8") for v in (indices, np.append(header, entries))]
        tensor.buffer = 0
        outputs.append(index)
    cnn.graph.op("TFLM_DECODE", packed, [])
    table.operators[-1].outputs = outputs
    table.operators.append(reader)
    return x


def conv_transposed(cnn, x, channels, taps, strides, padding, short=(0, 0)):
    """`short` rows and columns are missing from the largest output that the input can have."""
    sides = np.multiply(x.shape[ROWS:DEPTH], strides) - short
    sides = (sides + (np.subtract(taps, 1) if padding == VALID else 0)).tolist()
    settings = options("TransposeConv", padding=padding, strideH=strides[0], strideW=strides[1])
    y = cnn.filtered("TRANSPOSE_CONV", x, (channels, *taps, x.shape[DEPTH]), 0, sides, settings)
    shape, op = cnn.numbers(y.shape), cnn.graph.table.operators[-1]
    image, weights, bias = op.inputs
    op.inputs = [shape.index, weights, image, bias][: 4 if x.dtype == INT16 else cnn.pick([3, 4])]
    return y


def scattered(cnn, x):
    strides = cnn.pick([(1, 1), (2, 2), (2, 2), (3, 2), (2, 1)])
    short = [cnn.chance.randrange(stride) for stride in strides]
    x = cnn.conv_2d(x, 4, strides=strides)
    return conv_transposed(cnn, x, 16, cnn.taps(), strides, cnn.padding(), short)


def product(cnn, x, y, turns_y):
    shape = (*np.broadcast_shapes(x.shape[:-2], y.shape[:-2]), x.shape[-2], y.shape[-1 - turns_y])
    output = cnn.activation(shape, x.dtype)
    return cnn.graph.apply("BATCH_MATMUL", [x, y], output, options("BatchMatMul", adjY=turns_y))


def attention(cnn, dtype):
    """The scores are far larger than all else."""
    heads, length = cnn.pick([(1,), (3,), (1, 2), (2, 3)]), cnn.chance.randint(130, 160)
    x = cnn.source((*heads, length, 4), dtype)
    keys = cnn.pick([x, cnn.source((length, 4), dtype), cnn.source((1, length, 4), dtype)])
    scores = product(cnn, x, keys, True)
    scores = cnn.combined("ADD", scores, scores)
    turns = cnn.pick([False, True])
    shape = (*cnn.pick([heads, ()]), *((3, length) if turns else (length, 3)))
    values = cnn.noise.uniform(-0.1, 0.1, shape) / (SCALES[dtype] or 1)
    return [product(cnn, scores, cnn.graph.constant(values, dtype, SCALES[dtype]), turns)]


def dilated_by_batches(cnn, x):
    """As TensorFlow writes a dilated convolution. It can be folded if the zero point is 0."""
    blocks, sides = np.array(cnn.pick([(2, 2), (2, 3), (3, 1)])), np.array(x.shape[ROWS:DEPTH])
    reach = blocks * cnn.pick([0, 1])
    spare = -(sides + 2 * reach) % blocks
    if cnn.chance.random() < 0.5:
        x = cnn.graph.apply(
            "ADD", [x, x], cnn.graph.tensor(x.shape, x.dtype, x.scale), options("Add")
        )
    inner = (int(blocks.prod()), *((sides + 2 * reach + spare) // blocks).tolist(), x.shape[DEPTH])
    margins = cnn.numbers(np.stack([reach, reach + spare], 1))
    x = cnn.apply("SPACE_TO_BATCH_ND", [x, cnn.numbers(blocks), margins], inner)
    if cnn.chance.random() < 0.5:
        x = cnn.conv_2d(x, 12, (3, 3), padding=VALID)
    else:
        x = cnn.depthwise_2d(x, (3, 3), padding=VALID)
    outer = (1, *(sides + 2 * reach - 2 * blocks).tolist(), x.shape[DEPTH])
    crops = cnn.numbers(np.stack([0 * spare, spare], 1))
    return cnn.apply("BATCH_TO_SPACE_ND", [x, cnn.numbers(blocks), crops], outer)


def causal_conv_1d(cnn, dtype):
    """Dilated, as Keras writes it."""
    length, block = cnn.chance.randint(1500, 2100), cnn.pick([2, 3, 8])
    x = cnn.reshaped(cnn.conv_2d(cnn.source((1, 1, length, 2), dtype), 24), (1, length, 24))
    spare = -length % block
    rows, blocks = (length + spare) // block, cnn.numbers([block])
    margins = cnn.numbers([[2 * block, spare]])
    x = cnn.apply("SPACE_TO_BATCH_ND", [x, blocks, margins], (block, rows + 2, 24))
    x = cnn.apply("EXPAND_DIMS", [x, cnn.numbers(-3)], (block, 1, rows + 2, 24))
    x = cnn.reshaped(cnn.conv_2d(x, 16, (1, 3), padding=VALID), (block, rows, 16))
    x = cnn.apply("BATCH_TO_SPACE_ND", [x, blocks, cnn.numbers([[0, spare]])], (1, length, 16))
    return [cnn.conv_2d(cnn.reshaped(x, (1, 1, length, 16)), 2)]


def padded_as_same(cnn, x, strides=None):
    """With, at times, more padding at the end than any window reaches."""
    taps, strides = (
        cnn.pick([(3, 3), (4, 3), (5, 2)]),
        strides or cnn.pick([(1, 1), (2, 2), (3, 2)]),
    )
    margins = np.zeros((4, 2), int)
    for axis, size, stride in zip((ROWS, COLUMNS), taps, strides, strict=True):
        total = max((-(-x.shape[axis] // stride) - 1) * stride + size - x.shape[axis], 0)
        unread = cnn.chance.randrange(stride) if total else 0
        margins[axis] = total // 2, total - total // 2 + unread
    x = cnn.apply("PAD", [x, cnn.numbers(margins)], (margins.sum(1) + x.shape).tolist())
    if cnn.chance.random() < 0.5:
        return cnn.conv_2d(x, 12, taps, strides, VALID)
    return cnn.depthwise_2d(x, taps, strides, VALID)


def wide(cnn, dtype):
    shape = (1, cnn.chance.randint(45, 66), cnn.chance.randint(33, 50), 2)
    return cnn.conv_2d(cnn.source(shape, dtype), 24, cnn.taps())


def heads_and_skips(cnn, dtype):
    """Narrow tensors between wide ones are read at the end. Some are outputs themselves."""
    x, outputs = wide(cnn, dtype), []
    for _ in range(cnn.pick([1, 2, 3])):
        if cnn.chance.random() < 0.5:
            outputs.append(cnn.conv_2d(x, 1, cnn.taps(), cnn.pick([(1, 1), (2, 2)]), cnn.padding()))
            x = cnn.windowed(x, padding=cnn.padding())
        else:
            outputs.append(cnn.conv_2d(x, 1, cnn.taps()))
            x = cnn.combined("MUL", x, outputs[-1])
    x = cnn.narrowed(x)
    return [x, *(cnn.pick([y, None]) or cnn.conv_2d(y, 1, strides=(4, 4)) for y in outputs)]


def mixed(cnn, dtype):
    """The other networks' blocks in any order, with heads between them."""
    blocks = [with_unit_axis, decoded, scattered, padded_as_same]
    blocks += [] if dtype == INT16 else [dilated_by_batches]
    blocks = cnn.chance.sample(blocks, 2) + cnn.chance.sample(BLOCKS, 2)
    x, outputs = wide(cnn, dtype), []
    for block in cnn.chance.sample(blocks, len(blocks)):
        x = block(cnn, x)
        if cnn.chance.random() < 0.4:
            outputs.append(cnn.conv_2d(x, 1, cnn.taps(), cnn.pick([(1, 1), (2, 2)])))
    return [cnn.narrowed(x), *outputs]


def random_mixture(seed) -> bytes:
    cnn = Cnn(seed)
    return cnn.finish(*mixed(cnn, ALL[seed % len(ALL)]))


def between_wide_layers(*blocks):
    def network(cnn, dtype):
        x = wide(cnn, dtype)
        for block in blocks:
            x = block(cnn, x)
        return [cnn.narrowed(x)]

    return network


# Each is narrow enough only if one fusion group passes through the operators that it is named for.
PASSAGES = {
    "unit axes": between_wide_layers(with_unit_axis, window),
    "conv1d": keras_conv_1d,
    "decode": between_wide_layers(decoded, decoded),
    "transposed convolution": between_wide_layers(scattered),
    "attention": attention,
    "dilation": between_wide_layers(dilated_by_batches),
    "causal dilation": causal_conv_1d,
    "explicit padding": between_wide_layers(padded_as_same),
    "side results": heads_and_skips,
}


def random_passage(name, seed) -> bytes:
    cnn = Cnn(seed)
    types = ALL[:2] if "dilation" in name else ALL
    return cnn.finish(*PASSAGES[name](cnn, types[seed % len(types)]))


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


def inverted_residuals(seed) -> bytes:
    """MobileNetV2's blocks, whose wide tensors can go by groups of channels."""
    cnn = Cnn(seed)
    shape = (1, cnn.chance.randint(25, 40), cnn.chance.randint(17, 30), 2)
    x = cnn.conv_2d(cnn.source(shape, INT8), cnn.pick([4, 8]), (3, 3))
    for strides in [(1, 1), (2, 2), cnn.pick([(1, 1), (3, 2)])]:
        wide = cnn.conv_2d(x, cnn.pick([24, 44, 48, 101]))
        taps = cnn.pick([(3, 3), (3, 3), (5, 5), (2, 3)])
        narrow = cnn.conv_2d(cnn.depthwise_2d(wide, taps, strides), x.shape[DEPTH])
        x = cnn.combined("ADD", x, narrow) if narrow.shape == x.shape else narrow
    return cnn.finish(x)


def flattened_into_dense(cnn, x, units):
    x = cnn.reshaped(x, (1, math.prod(x.shape)))
    return cnn.filtered("FULLY_CONNECTED", x, (units, x.shape[1]), 0, [], options("FullyConnected"))


def sequence_network(seed, dtype=INT8) -> bytes:
    """Convolutions along time as Keras writes them, and then one of the layers that accumulate."""
    cnn = Cnn(seed)
    x = cnn.reshaped(cnn.source((1, 600), dtype), (1, 300, 2))
    for layer in [
        lambda x: cnn.conv_2d(x, 24, (1, cnn.pick([3, 4])), padding=cnn.padding()),
        lambda x: cnn.depthwise_2d(x, (1, cnn.pick([3, 9])), dilations=(1, cnn.pick([1, 2]))),
        lambda x: cnn.pool_2d(x, (1, 2), (1, 2), cnn.padding()),
        lambda x: cnn.conv_2d(x, cnn.pick([20, 27])),
    ]:
        x = layer(cnn.apply("EXPAND_DIMS", [x, cnn.numbers(-3)], (1, 1, *x.shape[1:])))
        x = cnn.reshaped(x, (1, *x.shape[2:]))
    if seed % 3 == 0:
        return cnn.finish(flattened_into_dense(cnn, x, cnn.pick([3, 8])))
    name = ["MEAN", "REDUCE_MAX"][seed % 3 - 1]
    return cnn.finish(cnn.apply(name, [x, cnn.numbers([1])], (1, x.shape[2]), options("Reducer")))


def bands(seed) -> bytes:
    """A model that was tiled already: overlapping slices of rows, joined again."""
    cnn = Cnn(seed)
    x, parts = cnn.conv_2d(cnn.source((1, 40, 21, 1), INT8), 16, (3, 3)), []
    for top, rows in [(0, 15), (13, 12), (23, 17)]:
        bounds = [cnn.numbers([0, top, 0, 0]), cnn.numbers([1, rows, -1, -1])]
        band = cnn.apply("SLICE", [x, *bounds], (1, rows, 21, 16))
        parts.append(cnn.pool_2d(band, (3, 3), padding=VALID))
    joined = cnn.apply("CONCATENATION", parts, (1, 38, 19, 16), options("Concatenation", axis=1))
    return cnn.finish(cnn.conv_2d(joined, 2, (3, 3), (2, 2)))
