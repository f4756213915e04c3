"""Every operator that may share, with random settings, from one 4-D tensor to others."""

import math
from itertools import pairwise

import numpy as np
from flatbuffers import flexbuffers

from tflite_builder import options, schema

FLOAT, INT8, INT16 = "float32", "int8", "int16"
ALL = (FLOAT, INT8, INT16)
SCALES = {FLOAT: None, INT8: 2**-5, INT16: 2**-12}
BIASES = {FLOAT: FLOAT, INT8: "int32", INT16: "int64"}
CHANNELS = [1, 1, 2, 3, 4, 4, 5, 8, 12, 16, 19]

# Kernels that insist on their output's scale and zero point.
RANGES = {
    ("LOGISTIC", INT8): (2**-8, -128),
    ("LOGISTIC", INT16): (2**-15, 0),
    ("TANH", INT8): (2**-7, 0),
    ("TANH", INT16): (2**-15, 0),
    ("SOFTMAX", INT8): (2**-8, -128),
    ("SOFTMAX", INT16): (2**-15, 0),
    ("LOG_SOFTMAX", INT8): (2**-4, 127),
    ("L2_NORMALIZATION", INT8): (2**-7, 0),
}
SETTINGS = {
    "ADD": options("Add"),
    "SUB": options("Sub"),
    "MUL": options("Mul"),
    "DIV": options("Div"),
    "LEAKY_RELU": options("LeakyRelu", alpha=0.3),
    "SOFTMAX": options("Softmax", beta=0.5),
    "L2_NORMALIZATION": options("L2Norm"),
}


class Maker:
    """Adds operators to a subgraph. Each method takes the operator's name and its input."""

    def __init__(self, graph, chance):
        self.graph, self.chance = graph, chance

    def image(self, dtype):
        sides = [self.chance.choice([1, 2, 3, 4, 5, 7, 8, 11]) for _ in range(2)]
        shape = (self.chance.choice([1, 1, 1, 2]), *sides, self.chance.choice(CHANNELS))
        return self.graph.input(self.graph.tensor(shape, dtype, SCALES[dtype]))

    def partner(self, x, shape):
        return self.graph.input(self.graph.like(x, shape))

    def numbers(self, values):
        return self.graph.constant(values, "int32")

    def apply(self, name, inputs, shape, settings=None):
        return self.graph.apply(name, inputs, self.graph.like(inputs[0], shape), settings)

    def reshaped(self, x, shape):
        return self.apply("RESHAPE", [x, self.numbers(shape)], shape)

    def axis(self, x):
        """Often the outermost that is longer than 1, along which parts are contiguous."""
        outermost = next((axis for axis, size in enumerate(x.shape) if size > 1), 0)
        return self.chance.choice([outermost, self.chance.randrange(len(x.shape))])

    def written(self, axis, rank=4):
        return self.chance.choice([axis, axis - rank])

    def unary(self, name, x):
        scale, zero = RANGES.get((name, x.dtype), (x.scale, x.zero_point))
        output = self.graph.tensor(x.shape, x.dtype, scale, zero)
        return [self.graph.apply(name, [x], output, SETTINGS.get(name))]

    def squashing(self, name, x):
        """Rescales on both sides, since the kernel insists on certain scales."""
        return self.rescaled(self.unary(name, self.rescaled(x)[0])[0])

    def rescaled(self, x):
        if (x.scale, x.zero_point) == (SCALES[x.dtype], 0):
            return [x]
        output = self.graph.tensor(x.shape, x.dtype, SCALES[x.dtype])
        return [self.graph.apply("QUANTIZE", [x], output)]

    def of_positives(self, name, x):
        return self.unary(name, self.unary("LOGISTIC", x)[0])

    def quantize(self, name, x):
        dtype = self.chance.choice([INT8, INT16])
        return [self.graph.apply(name, [x], self.graph.tensor(x.shape, dtype, SCALES[dtype]))]

    def dequantize(self, name, x):
        return [self.graph.apply(name, [x], self.graph.tensor(x.shape))]

    def cast(self, name, x):
        wide = self.graph.tensor(x.shape, self.chance.choice(["int32", FLOAT]))
        scaled = self.apply("MUL", [x, self.graph.constant(9, FLOAT)], None) if not x.scale else x
        return [
            self.graph.apply(name, [self.graph.apply(name, [scaled], wide)], self.graph.like(x))
        ]

    def broadcast_shape(self, x):
        if self.chance.random() < 0.5:
            return x.shape
        return tuple(self.chance.choice([size, 1]) for size in x.shape)

    def binary(self, name, x):
        inputs = [x, self.partner(x, self.broadcast_shape(x))]
        self.chance.shuffle(inputs)
        return [self.apply(name, inputs, x.shape, SETTINGS.get(name))]

    def division(self, name, x):
        (divisor,) = self.unary("LOGISTIC", self.partner(x, self.broadcast_shape(x)))
        return [self.apply(name, [x, divisor], x.shape, SETTINGS.get(name))]

    def add_n(self, name, x):
        terms = [x, *(self.partner(x, x.shape) for _ in range(self.chance.randint(1, 3)))]
        return [self.apply(name, terms, x.shape, options("AddN"))]

    def weights(self, x, shape, terms):
        values = np.random.default_rng(self.chance.getrandbits(32)).uniform(0.2, 1, shape)
        values *= np.random.default_rng(self.chance.getrandbits(32)).choice([-1, 1], shape)
        if x.dtype == FLOAT:
            return self.graph.constant(values * 1.5 / math.sqrt(terms), FLOAT)
        return self.graph.constant(values * 100, INT8, 0.015 / math.sqrt(terms))

    def weighted(self, name, x, weights, shape, settings):
        scale = x.scale and x.scale * weights.scale
        bias = self.graph.constant(np.zeros(shape[-1]), BIASES[x.dtype], scale)
        return [self.apply(name, [x, weights, bias], shape, settings)]

    def prelu(self, name, x):
        return [self.apply(name, [x, self.weights(x, (1, 1, x.shape[3]), 1)], x.shape)]

    def window(self, x, may_dilate):
        """The taps, the output's height and width, and the options that all windows have."""
        pick = self.chance.choice
        taps = pick([[1, 1], [3, 3], *([pick([1, 2, 3, 5]) for _ in "hw"] for _ in range(2))])
        strides = pick([[1, 1], [pick([1, 2, 3]) for _ in "hw"]])
        dilations = [pick([1, 1, 1, 1, 2, 3]) if may_dilate else 1 for _ in "hw"]
        sides = np.array(x.shape[1:3])
        positions = sides - (np.array(taps) - 1) * dilations
        valid = min(positions) > 0 and self.chance.random() < 0.4
        fields = {"padding": schema.Padding.VALID if valid else schema.Padding.SAME}
        fields |= {"strideH": strides[0], "strideW": strides[1]}
        if may_dilate:
            fields |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
        return taps, (-(-(positions if valid else sides) // strides)).tolist(), fields

    def conv(self, name, x):
        taps, sides, fields = self.window(x, may_dilate=True)
        groups = self.chance.choice([n for n in [1, 1, 1, 1, 2, 3] if x.shape[3] % n == 0])
        channels, depth = groups * self.chance.choice(CHANNELS[:-3]), x.shape[3] // groups
        weights = self.weights(x, (channels, *taps, depth), math.prod(taps) * depth)
        shape = (x.shape[0], *sides, channels)
        return self.weighted(name, x, weights, shape, options("Conv2D", **fields))

    def depthwise(self, name, x):
        taps, sides, fields = self.window(x, may_dilate=True)
        multiplier = self.chance.choice([1, 1, 1, 2, 3, 4])
        weights = self.weights(x, (1, *taps, x.shape[3] * multiplier), math.prod(taps))
        settings = options("DepthwiseConv2D", depthMultiplier=multiplier, **fields)
        return self.weighted(name, x, weights, (x.shape[0], *sides, weights.shape[3]), settings)

    def pool(self, name, x):
        taps, sides, fields = self.window(x, may_dilate=False)
        settings = options("Pool2D", filterHeight=taps[0], filterWidth=taps[1], **fields)
        return [self.apply(name, [x], (x.shape[0], *sides, x.shape[3]), settings)]

    def dense(self, name, x):
        weights = self.weights(x, (self.chance.choice(CHANNELS), x.shape[3]), x.shape[3])
        shape = (*x.shape[:3], weights.shape[0])
        if self.chance.random() < 0.5:
            return self.weighted(name, x, weights, shape, options("FullyConnected", keepNumDims=1))
        rows = (math.prod(shape[:3]), shape[3])
        (flat,) = self.weighted(name, x, weights, rows, options("FullyConnected"))
        return [self.reshaped(flat, shape)]

    def lstm(self, name, x):
        sequence = self.reshaped(x, (x.shape[0] * x.shape[1], *x.shape[2:]))
        time_major, units = self.chance.random() < 0.5, self.chance.choice(CHANNELS)
        shapes = [(units, x.shape[3]), (units, units), (units,)]
        gates = [self.weights(x, shape, shape[-1]) for shape in shapes for _ in range(4)]
        states = [
            self.graph.tensor((sequence.shape[time_major], units), isVariable=True) for _ in "hc"
        ]
        inputs = [sequence, *gates[:8], *[None] * 3, *gates[8:], None, None, *states, *[None] * 4]
        tanh = schema.ActivationFunctionType.TANH
        settings = options(
            "UnidirectionalSequenceLSTM", timeMajor=time_major, fusedActivationFunction=tanh
        )
        result = self.apply(name, inputs, (*sequence.shape[:2], units), settings)
        return [self.reshaped(result, (*x.shape[:3], units))]

    def rfft(self, name, x):
        length = max(4, 1 << (x.shape[3] - 1).bit_length())
        code = getattr(schema.TensorType, x.dtype.upper())
        settings = bytes(flexbuffers.Dumps({"T": code, "fft_length": length}))
        return [self.apply(name, [x], (*x.shape[:3], length + 2), settings)]

    def resize(self, name, x):
        sides = [
            self.chance.choice([side * 2, self.chance.randint(1, 14)]) for side in x.shape[1:3]
        ]
        kind = "ResizeBilinear" if name == "RESIZE_BILINEAR" else "ResizeNearestNeighbor"
        fields = self.chance.choice([{}, {"alignCorners": True}, {"halfPixelCenters": True}])
        shape = (x.shape[0], *sides, x.shape[3])
        return [self.apply(name, [x, self.numbers(sides)], shape, options(kind, **fields))]

    def touched_axes(self, x):
        return self.chance.choice([[self.axis(x)], [1, 2], range(4), []])

    def pad(self, name, x):
        margins = np.zeros((4, 2), int)
        for axis in self.touched_axes(x):
            margins[axis] = [self.chance.choice([0, 1, 2]) for _ in range(2)]
        inputs = [x, self.numbers(margins)]
        if name == "PADV2":
            inputs.append(self.graph.constant([3], x.dtype, x.scale))
        return [self.apply(name, inputs, (margins.sum(1) + x.shape).tolist())]

    def transpose(self, name, x):
        if self.chance.random() < 0.2:
            rows = math.prod(x.shape[:3])
            matrix = self.reshaped(x, (rows, x.shape[3]))
            turned = self.apply(name, [matrix, self.numbers([1, 0])], (x.shape[3], rows))
            return [self.reshaped(turned, (x.shape[3], *x.shape[:3]))]
        order = self.chance.sample(range(4), 4)
        return [self.apply(name, [x, self.numbers(order)], [x.shape[axis] for axis in order])]

    def bounds(self, x):
        starts, ends = [0] * 4, list(x.shape)
        for axis in self.touched_axes(x):
            starts[axis], ends[axis] = sorted(self.chance.sample(range(x.shape[axis] + 1), 2))
        return starts, ends

    def slice(self, name, x):
        starts, ends = self.bounds(x)
        shape = np.subtract(ends, starts).tolist()
        open_ended = [
            -1 if end == size else n for n, end, size in zip(shape, ends, x.shape, strict=True)
        ]
        dtype = self.chance.choice(["int32", "int64"])
        limits = [starts, self.chance.choice([shape, open_ended])]
        return [self.apply(name, [x, *(self.graph.constant(v, dtype) for v in limits)], shape)]

    def gather(self, name, x):
        starts, ends = self.bounds(x)
        axis = self.chance.randrange(4)
        shape = list(x.shape)
        shape[axis] = ends[axis] - starts[axis]
        indices = self.graph.constant(list(range(starts[axis], ends[axis])), "int32")
        named = self.chance.choice([axis, axis - 4])
        return [self.apply(name, [x, indices], shape, options("Gather", axis=named))]

    def strided_slice(self, name, x):
        starts, ends = self.bounds(x)
        strides = [self.chance.choice([1] * 9 + [2, 3, -1, -2]) for _ in range(4)]
        shape, masks = [], {"beginMask": 0, "endMask": 0, "shrinkAxisMask": 0}
        for axis, size in enumerate(x.shape):
            shape.append(len(range(starts[axis], ends[axis], abs(strides[axis]))))
            at_edge = [starts[axis] == 0, ends[axis] == size]
            if strides[axis] < 0:
                starts[axis], ends[axis] = ends[axis] - 1 - size, starts[axis] - 1 - size
                at_edge.reverse()
            for mask, limits, may_mask in zip(masks, [starts, ends], at_edge, strict=False):
                if may_mask and self.chance.random() < 0.3:
                    masks[mask] |= 1 << axis
                    limits[axis] = 1
            if shape[axis] == 1 and strides[axis] == 1 and self.chance.random() < 0.1:
                masks["shrinkAxisMask"] |= 1 << axis
        kept = [size for axis, size in enumerate(shape) if not masks["shrinkAxisMask"] >> axis & 1]
        inputs = [x, *map(self.numbers, [starts, ends, strides])]
        result = self.apply(name, inputs, kept, options("StridedSlice", **masks))
        return [result if kept == shape else self.reshaped(result, shape)]

    def reshape(self, _, x):
        return [self.reshaped(x, self.chance.sample(x.shape, 4))]

    def expand_and_squeeze(self, _, x):
        expanded = self.apply("EXPAND_DIMS", [x, self.numbers([0])], (1, *x.shape))
        return [self.apply("SQUEEZE", [expanded], x.shape, options("Squeeze", squeezeDims=[0]))]

    def concatenation(self, name, x):
        axis = self.axis(x)
        lengths = [
            self.chance.choice([x.shape[axis], 1, 4]) for _ in range(self.chance.randint(0, 3))
        ]
        parts = [x, *(self.partner(x, along(x.shape, axis, length)) for length in lengths)]
        self.chance.shuffle(parts)
        shape = along(x.shape, axis, x.shape[axis] + sum(lengths))
        return [self.apply(name, parts, shape, options("Concatenation", axis=self.written(axis)))]

    def pack(self, name, x):
        axis = self.axis(x)
        parts = [x, *(self.partner(x, x.shape) for _ in range(self.chance.randint(0, 2)))]
        settings = options("Pack", valuesCount=len(parts), axis=self.written(axis, 5))
        packed = self.apply(name, parts, (*x.shape[:axis], len(parts), *x.shape[axis:]), settings)
        return [self.reshaped(packed, along(x.shape, axis, len(parts) * x.shape[axis]))]

    def cut(self, name, inputs, x, shapes, settings):
        parts = [self.graph.like(x, shape) for shape in shapes]
        self.graph.op(name, inputs, parts, settings)
        return parts

    def unpack(self, name, x):
        axis = self.axis(x)
        count = x.shape[axis]
        settings = options("Unpack", num=count, axis=self.written(axis))
        parts = self.cut(name, [x], x, [x.shape[:axis] + x.shape[axis + 1 :]] * count, settings)
        kept = self.chance.sample(parts, min(count, 3))
        return [self.reshaped(part, along(x.shape, axis, 1)) for part in kept]

    def split(self, name, x):
        axis = self.axis(x)
        count = self.chance.choice([n for n in range(1, 6) if x.shape[axis] % n == 0][-2:])
        shapes = [along(x.shape, axis, x.shape[axis] // count)] * count
        inputs = [self.numbers(self.written(axis)), x]
        return self.cut(name, inputs, x, shapes, options("Split", numSplits=count))

    def split_v(self, name, x):
        axis = self.axis(x)
        cuts = {0, x.shape[axis], *(self.chance.randrange(x.shape[axis]) for _ in range(2))}
        lengths = [end - start for start, end in pairwise(sorted(cuts))]
        inputs = [x, self.numbers(lengths), self.numbers(self.written(axis))]
        shapes = [along(x.shape, axis, length) for length in lengths]
        return self.cut(name, inputs, x, shapes, options("SplitV", numSplits=len(lengths)))


def along(shape, axis, length):
    return (*shape[:axis], length, *shape[axis + 1 :])


OPERATORS = {
    name: (method, dtypes)
    for method, dtypes, names in [
        (Maker.unary, ALL, "ABS LEAKY_RELU RELU RELU6"),
        (Maker.unary, (FLOAT, INT8), "ELU HARD_SWISH"),
        (Maker.unary, (FLOAT,), "CEIL COS EXP FLOOR NEG ROUND SIN SQUARE"),
        (Maker.squashing, ALL, "LOGISTIC SOFTMAX TANH"),
        (Maker.squashing, (FLOAT, INT8), "L2_NORMALIZATION LOG_SOFTMAX"),
        (Maker.of_positives, (FLOAT,), "LOG RSQRT SQRT"),
        (Maker.quantize, ALL, "QUANTIZE"),
        (Maker.dequantize, (INT8, INT16), "DEQUANTIZE"),
        (Maker.cast, ALL, "CAST"),
        (Maker.binary, ALL, "ADD MAXIMUM MINIMUM MUL SQUARED_DIFFERENCE SUB"),
        (Maker.division, (FLOAT,), "DIV FLOOR_DIV FLOOR_MOD"),
        (Maker.add_n, (FLOAT, INT8), "ADD_N"),
        (Maker.prelu, (FLOAT, INT8), "PRELU"),
        (Maker.conv, ALL, "CONV_2D"),
        (Maker.depthwise, ALL, "DEPTHWISE_CONV_2D"),
        (Maker.pool, ALL, "AVERAGE_POOL_2D MAX_POOL_2D"),
        (Maker.pool, (FLOAT,), "L2_POOL_2D"),
        (Maker.dense, ALL, "FULLY_CONNECTED"),
        (Maker.resize, (FLOAT, INT8), "RESIZE_BILINEAR"),
        (Maker.resize, ALL, "RESIZE_NEAREST_NEIGHBOR"),
        (Maker.lstm, (FLOAT,), "UNIDIRECTIONAL_SEQUENCE_LSTM"),
        (Maker.rfft, (FLOAT, INT16), "SignalRfft"),
        (Maker.pad, ALL, "PAD PADV2"),
        (Maker.transpose, ALL, "TRANSPOSE"),
        (Maker.slice, ALL, "SLICE"),
        (Maker.gather, (FLOAT, INT8), "GATHER"),
        (Maker.strided_slice, ALL, "STRIDED_SLICE"),
        (Maker.reshape, ALL, "RESHAPE"),
        (Maker.expand_and_squeeze, ALL, "EXPAND_DIMS SQUEEZE"),
        (Maker.concatenation, ALL, "CONCATENATION"),
        (Maker.pack, ALL, "PACK"),
        (Maker.unpack, ALL, "UNPACK"),
        (Maker.split, ALL, "SPLIT"),
        (Maker.split_v, ALL, "SPLIT_V"),
    ]
    for name in names.split()
}


def add_operator(maker, name, x):
    return OPERATORS[name][0](maker, name, x)
