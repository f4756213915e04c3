"""Small random models of each operator that TFLite Micro has, beyond those that may share."""

import math
import random
import sys
from pathlib import Path

import numpy as np
from flatbuffers import flexbuffers

import layers
from operators import ALL, BIASES, FLOAT, INT8, INT16, OPERATORS, SCALES, Maker, along
from tflite_builder import Model, Subgraph, options, schema


def flex(**settings):
    return bytes(flexbuffers.Dumps(settings))


def type_code(dtype):
    return getattr(schema.TensorType, dtype.upper())


class FullMaker(Maker):
    def fed(self, shape, dtype):
        return self.graph.input(self.graph.tensor(shape, dtype, SCALES.get(dtype)))

    def typed(self, name, inputs, shape, dtype, settings=None):
        return [self.graph.apply(name, inputs, self.graph.tensor(shape, dtype), settings)]

    def weighted(self, name, x, weights, shape, settings):
        """As a converter would, it often has a scale for each channel."""
        scale = x.scale and x.scale * weights.scale
        bias = self.graph.constant(np.zeros(shape[-1]), BIASES[x.dtype], scale)
        if scale and (name != "FULLY_CONNECTED" or x.dtype == INT8) and self.chance.random() < 0.6:
            for tensor in (weights, bias):
                numbers = self.graph.table.tensors[tensor.index].quantization
                numbers.scale, numbers.zeroPoint = numbers.scale * shape[-1], [0] * shape[-1]
                numbers.quantizedDimension = 3 * (name[0] == "D" and tensor is weights)
        inputs = [x, weights, bias]
        if name == "TRANSPOSE_CONV":
            inputs = [self.numbers(shape), weights, x, bias]
        return [self.graph.apply(name, inputs, self.graph.like(x, shape), settings)]

    def transpose_conv(self, name, x):
        stride, size, channels = (self.chance.randint(1, n) for n in (2, 3, 9))
        weights = self.weights(x, (channels, size + 1, size + 1, x.shape[3]), x.shape[3])
        shape = (x.shape[0], x.shape[1] * stride, x.shape[2] * stride, channels)
        settings = options("TransposeConv", strideH=stride, strideW=stride)
        return self.weighted(name, x, weights, shape, settings)

    def batch_matmul(self, name, x):
        turn_x, turn_y = (self.chance.random() < 0.5 for _ in "xy")
        rows, depth = x.shape[:1:-1] if turn_x else x.shape[2:]
        columns = self.chance.randint(1, 9)
        y = self.partner(x, (*x.shape[:2], *((columns, depth) if turn_y else (depth, columns))))
        settings = options("BatchMatMul", adjX=turn_x, adjY=turn_y)
        return [self.apply(name, [x, y], (*x.shape[:2], rows, columns), settings)]

    def svdf(self, name, x):
        flat = self.reshaped(x, (x.shape[0], math.prod(x.shape[1:])))
        units = self.chance.randint(1, 9)
        if x.dtype == FLOAT:
            return [layers.svdf(self.graph, flat, units)]
        inputs = [
            flat,
            self.weights(x, (2 * units, flat.shape[1]), 1),
            self.graph.constant(np.ones((2 * units, 3)), INT16, 2**-6),
            self.graph.constant(np.zeros(units), "int32", 2**-12),
            self.graph.tensor((x.shape[0], 6 * units), INT16, 2**-6, isVariable=True),
        ]
        relu = schema.ActivationFunctionType.RELU
        settings = options("SVDF", rank=2, fusedActivationFunction=relu)
        return [self.apply(name, inputs, (x.shape[0], units), settings)]

    def any_lstm(self, name, x):
        if x.dtype == FLOAT:
            return self.lstm(name, x)
        sequence = self.reshaped(x, (x.shape[0] * x.shape[1], *x.shape[2:]))
        units, batch = self.chance.randint(1, 9), sequence.shape[0]
        gates = [self.weights(x, (units, n), 1) for n in (x.shape[3], units) for _ in range(4)]
        scale = x.scale * gates[0].scale
        biases = [self.graph.constant(np.zeros(units), BIASES[x.dtype], scale) for _ in range(4)]
        hidden = self.graph.like(x, (batch, units), isVariable=True)
        cell = self.graph.tensor((batch, units), INT16, 2**-11, isVariable=True)
        inputs = [sequence, *gates, *[None] * 3, *biases, None, None, hidden, cell, *[None] * 4]
        tanh = schema.ActivationFunctionType.TANH
        settings = options("UnidirectionalSequenceLSTM", fusedActivationFunction=tanh)
        return [self.apply(name, inputs, (*sequence.shape[:2], units), settings)]

    def reduce(self, name, x):
        x = self.fed(x.shape, "bool") if name == "REDUCE_ALL" else x
        axes, keeps = self.chance.choice([[1, 2], [3], [1]]), self.chance.random() < 0.5
        shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keeps or i not in axes]
        settings = options("Reducer", keepDims=keeps)
        return [self.apply(name, [x, self.numbers(axes)], shape, settings)]

    def arg_extreme(self, name, x):
        settings = options(name.title().replace("_", ""), outputType=type_code("int32"))
        return self.typed(name, [x, self.numbers([3])], x.shape[:3], "int32", settings)

    def compare(self, name, x):
        return self.typed(name, [x, self.partner(x, x.shape)], x.shape, "bool")

    def logical(self, name, x):
        inputs = [self.fed(x.shape, "bool") for _ in range(1 if name == "LOGICAL_NOT" else 2)]
        return self.typed(name, inputs, x.shape, "bool")

    def select(self, name, x):
        inputs = [self.fed(x.shape, "bool"), x, self.partner(x, x.shape)]
        return [self.graph.apply(name, inputs, self.graph.like(x))]

    def constant_divisor(self, name, x):
        divisor = self.graph.constant([40], x.dtype, x.scale)
        return [self.apply(name, [x, divisor], x.shape, options("Div"))]

    def of_squashed(self, name, x):
        return self.unary(name, self.squashing("LOGISTIC", self.unary("ABS", x)[0])[0])

    def space_and_batch(self, _, x):
        block, margins = self.numbers([2, 1]), self.numbers([[0, x.shape[1] % 2], [0, 0]])
        shape = (2 * x.shape[0], (x.shape[1] + 1) // 2, *x.shape[2:])
        split = self.apply("SPACE_TO_BATCH_ND", [x, block, margins], shape)
        return [self.apply("BATCH_TO_SPACE_ND", [split, block, margins], x.shape)]

    def space_and_depth(self, _, x):
        batch, rows, columns, depth = x.shape
        x = self.partner(x, (batch, 2 * rows, 2 * columns, depth))
        shape = (batch, rows, columns, 4 * depth)
        deep = self.apply("SPACE_TO_DEPTH", [x], shape, options("SpaceToDepth", blockSize=2))
        return [self.apply("DEPTH_TO_SPACE", [deep], x.shape, options("DepthToSpace", blockSize=2))]

    def of_shapes(self, name, x):
        shape = self.typed("SHAPE", [x], (4,), "int32", options("Shape"))
        if name == "SHAPE":
            return shape
        return self.typed(name, [*shape, self.numbers([1])], (4,), "int32")

    def broadcast_to(self, name, x):
        shape = (3, *x.shape)
        return [self.apply(name, [x, self.numbers(shape)], shape)]

    def fill(self, name, x):
        return [
            self.graph.apply(name, [self.numbers(x.shape), self.partner(x, ())], self.graph.like(x))
        ]

    def along_an_axis(self, name, x):
        axis, settings = (
            (self.numbers(1), options("Cumsum")) if name == "CUMSUM" else (self.numbers([1]), None)
        )
        return [self.apply(name, [x, axis], x.shape, settings)]

    def update_slice(self, name, x):
        patch = self.partner(x, along(x.shape, 1, 1))
        return [self.apply(name, [x, patch, self.numbers([0] * 4)], x.shape)]

    def look_up(self, name, x):
        rows = self.numbers([[0], [0], [0]] if name == "GATHER_ND" else [0, 0, 0])
        inputs = [rows, x] if name == "EMBEDDING_LOOKUP" else [x, rows]
        return [self.graph.apply(name, inputs, self.graph.like(x, (3, *x.shape[1:])))]

    def mirror_pad(self, name, x):
        margins = self.numbers([[0, 0], [1, 0], [0, 1], [0, 0]])
        shape = np.add(x.shape, [0, 1, 1, 0]).tolist()
        return [self.apply(name, [x, margins], shape, options("MirrorPad", mode=1))]

    def control(self, name, _):
        model, x = self.graph.model, layers.vector_input(self.graph, 12)
        if name == "WHILE":
            return [layers.loop(self.graph, x, layers.loop_parts(model, 12, 2, layers.widen))]
        arms = (layers.function(model, 12, body) for body in (layers.widen, layers.tanh))
        return [layers.branch(self.graph, x, *arms)]

    def variables(self, _, x):
        """Streaming models set their variables to zero once, and then read and assign them."""
        start, results = Subgraph(self.graph.model, "start"), []
        self.graph.op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=start.index))
        for number in range(self.chance.randint(1, 4)):
            naming = options("VarHandle", container="", sharedName=f"state{start.index}_{number}")
            first, handle = (
                graph.apply("VAR_HANDLE", [], graph.tensor((), "resource"), naming)
                for graph in (start, self.graph)
            )
            start.op(
                "ASSIGN_VARIABLE", [first, start.constant(np.zeros(x.shape), x.dtype, x.scale)], []
            )
            results.append(self.graph.apply("READ_VARIABLE", [handle], self.graph.like(x)))
            self.graph.op("ASSIGN_VARIABLE", [handle, x], [])
        return results

    def circular_buffer(self, name, x):
        row = self.partner(x, along(x.shape, 1, 1))
        return [self.apply(name, [row], x.shape, flex(cycles_max=1))]

    def decode(self, name, x):
        """Each output has indices of four bits into a table, after a header of 16 bytes."""
        header = np.array([0, 1, 0, 0, 1, 4, 16, *[0] * 9], np.uint8)
        table = np.concatenate([header, np.arange(16).astype(x.dtype).view(np.uint8)])
        outputs, inputs = [self.graph.like(x) for _ in range(self.chance.randint(1, 2))], []
        for _ in outputs:
            indices = np.zeros((math.prod(x.shape) + 1) // 2)
            inputs += [self.graph.constant(values, "uint8") for values in (indices, table)]
        self.graph.op(name, inputs, outputs)
        return [self.apply("ADD", [x, output], x.shape, options("Add")) for output in outputs]

    def detect(self, name, _):
        boxes, classes, most = (self.chance.randint(2, n) for n in (30, 4, 5))
        inputs = [
            self.fed((1, boxes, 4), FLOAT),
            self.fed((1, boxes, classes + 1), FLOAT),
            self.graph.constant(np.ones((boxes, 4)), FLOAT),
        ]
        outputs = [self.graph.tensor(n) for n in [(1, most, 4), (1, most), (1, most), (1,)]]
        settings = flex(
            max_detections=most,
            max_classes_per_detection=1,
            num_classes=classes,
            nms_score_threshold=0.5,
            nms_iou_threshold=0.5,
            **{f"{side}_scale": 5.0 for side in "xywh"},
        )
        self.graph.op(name, inputs, outputs, settings)
        return outputs

    def signal(self, name, x):
        n, rows, kind = 8 << self.chance.randrange(4), self.chance.randint(1, 3), x.dtype
        T = type_code(kind)
        wave, energies, flag = ((n,), INT16), ((n,), "uint32"), ((), "bool")
        smoothing = ["alternate_one_minus_smoothing", "alternate_smoothing", "clamping"]
        smoothing += ["min_signal_remaining", "one_minus_smoothing", "smoothing"]
        smoothing += ["smoothing_bits", "spectral_subtraction_bits"]
        stacking = {"stacker_left_context": rows, "stacker_right_context": 1, "stacker_step": 1}
        inputs, outputs, settings = {
            "Delay": ([((rows, n), INT16)], [((rows, n), INT16)], {"delay_length": 5}),
            "Energy": ([((2 * n,), INT16)], [energies], {"end_index": n, "start_index": 0}),
            "FftAutoScale": ([wave], [wave, ((), "int32")], {}),
            "FilterBank": (
                [energies, *[wave] * 5],
                [((n - 1,), "uint64")],
                {"num_channels": n - 1},
            ),
            "FilterBankLog": ([energies], [wave], {"input_correction_bits": 0, "output_scale": 64}),
            "FilterBankSpectralSubtraction": (
                [energies],
                [energies] * 2,
                dict.fromkeys(smoothing, 1) | {"num_channels": n},
            ),
            "FilterBankSquareRoot": ([((n,), "uint64"), ((), "int32")], [energies], {}),
            "Framer": (
                [((rows, 4), INT16)],
                [((rows, 1, n + 1), INT16), flag],
                {"frame_size": n + 1, "frame_step": 4, "prefill": True},
            ),
            "Irfft": ([((n + 2,), kind)], [((n,), kind)], {"T": T, "fft_length": n}),
            "OverlapAdd": ([((rows, 1, n), kind)], [((rows, 4), kind)], {"T": T, "frame_step": 4}),
            "PCAN": ([energies, energies, ((125,), INT16)], [energies], {"snr_shift": 6}),
            "Stacker": ([wave], [((n * (rows + 2),), INT16), flag], stacking | {"num_channels": n}),
            "Window": ([wave, wave], [wave], {"shift": 12}),
        }[name.removeprefix("Signal")]
        # Zeros keep every index that these operators look up in range.
        operands = [self.graph.constant(np.zeros(shape), dtype) for shape, dtype in inputs]
        results = [self.graph.tensor(*output) for output in outputs]
        self.graph.op(name, operands, results, flex(**settings))
        return results[:1]


SIGNAL = "Delay Energy FftAutoScale FilterBank FilterBankLog FilterBankSpectralSubtraction "
SIGNAL += "FilterBankSquareRoot Framer PCAN Stacker Window"
EVERY_OPERATOR = OPERATORS | {
    name: (method, dtypes)
    for method, dtypes, names in [
        (FullMaker.transpose_conv, ALL, "TRANSPOSE_CONV"),
        (FullMaker.batch_matmul, ALL, "BATCH_MATMUL"),
        (FullMaker.svdf, (FLOAT, INT8), "SVDF"),
        (FullMaker.any_lstm, ALL, "UNIDIRECTIONAL_SEQUENCE_LSTM"),
        (FullMaker.reduce, ALL, "MEAN SUM"),
        (FullMaker.reduce, (FLOAT, INT8), "REDUCE_MAX REDUCE_MIN"),
        (FullMaker.reduce, (FLOAT,), "REDUCE_ALL"),
        (FullMaker.arg_extreme, (FLOAT, INT8), "ARG_MAX ARG_MIN"),
        (FullMaker.compare, (FLOAT, INT8), "EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL"),
        (FullMaker.logical, (FLOAT,), "LOGICAL_AND LOGICAL_OR LOGICAL_NOT"),
        (FullMaker.select, ALL, "SELECT_V2"),
        (FullMaker.constant_divisor, (FLOAT, INT8), "DIV"),
        (FullMaker.of_squashed, ALL, "RSQRT"),
        (FullMaker.unary, (FLOAT, INT8), "ZEROS_LIKE"),
        (FullMaker.space_and_batch, (FLOAT, INT8), "SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND"),
        (FullMaker.space_and_depth, (FLOAT, INT8), "SPACE_TO_DEPTH DEPTH_TO_SPACE"),
        (FullMaker.of_shapes, (FLOAT,), "SHAPE BROADCAST_ARGS"),
        (FullMaker.broadcast_to, ALL, "BROADCAST_TO"),
        (FullMaker.fill, (FLOAT, INT8), "FILL"),
        (FullMaker.along_an_axis, (FLOAT, INT8), "CUMSUM REVERSE_V2"),
        (FullMaker.update_slice, ALL, "DYNAMIC_UPDATE_SLICE"),
        (FullMaker.look_up, (FLOAT, INT8), "EMBEDDING_LOOKUP GATHER_ND"),
        (FullMaker.mirror_pad, (FLOAT, INT8), "MIRROR_PAD"),
        (FullMaker.control, (FLOAT,), "IF WHILE"),
        (FullMaker.variables, (FLOAT, INT8), "CALL_ONCE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE"),
        (FullMaker.circular_buffer, (INT8,), "CIRCULAR_BUFFER"),
        (FullMaker.decode, ALL, "TFLM_DECODE"),
        (FullMaker.detect, (FLOAT,), "TFLite_Detection_PostProcess"),
        (FullMaker.signal, (FLOAT, INT16), "SignalIrfft SignalOverlapAdd"),
        (FullMaker.signal, (INT16,), " ".join(f"Signal{name}" for name in SIGNAL.split())),
    ]
    for name in names.split()
}
CASES = [(name, dtype) for name, (_, dtypes) in EVERY_OPERATOR.items() for dtype in dtypes]


def model_of(cases, seed) -> bytes:
    """Each of the operators has inputs and outputs of its own."""
    model = Model()
    maker = FullMaker(model.main, random.Random(f"{cases}{seed}"))
    for name, dtype in cases:
        model.main.output(*EVERY_OPERATOR[name][0](maker, name, maker.image(dtype)))
    return model.to_bytes()


def random_mixtures(count, operators=6):
    """Every case comes up before any comes up again."""
    cases = random.Random(0).sample(CASES, len(CASES))
    for seed in range(count):
        yield model_of([cases[(seed * operators + i) % len(cases)] for i in range(operators)], seed)


if __name__ == "__main__":
    folder, count = Path(sys.argv[1]), int(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for seed, mixture in enumerate(random_mixtures(count)):
        (folder / f"mixture_{seed}.tflite").write_bytes(mixture)
