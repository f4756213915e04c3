"""LOGISTIC, TANH, LSTM and SVDF compile to C that agrees with TFLite Micro."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

from command import macro, refusal, write
from compiled import agrees, compile_model, expected_of, prove_compiled, run_on_host
from operators import FLOAT, INT8, INT16
from tflite_builder import Model, options, schema

FUSED = schema.ActivationFunctionType
TYPES = (FLOAT, INT8, INT16)


class Layers:
    """A model whose operators each have an input and an output of their own."""

    def __init__(self, seed=0):
        self.model, self.random = Model(), np.random.default_rng(seed)
        self.graph = self.model.main

    def tensor(self, shape, dtype, span=1.0, **fields):
        """Its elements reach to about `span` on either side."""
        if dtype == FLOAT:
            return self.graph.tensor(shape, **fields)
        scale = span * self.random.uniform(0.7, 1.4) / np.iinfo(dtype).max
        zero_point = int(self.random.integers(-30, 30)) if dtype == INT8 else 0
        return self.graph.tensor(shape, dtype, scale, zero_point, **fields)

    def weights(self, shape, dtype, top=127):
        values, span = (
            self.random.uniform(-1, 1, shape),
            self.random.uniform(1, 3) / shape[1] ** 0.5,
        )
        if dtype == FLOAT:
            return self.graph.constant(values * span, dtype)
        return self.graph.constant(values * top, dtype, span / top)

    def biases(self, count, x, weights, dtype):
        scale = x.scale and x.scale * weights.scale
        return self.graph.constant(self.random.uniform(-1, 1, count) / (scale or 1), dtype, scale)

    def add(self, name, inputs, output, settings=None):
        self.made = self.graph.apply(name, inputs, output, settings)
        self.graph.output(self.made)
        return self

    def sigmoid(self, name, x):
        scale = {FLOAT: None, INT8: 2**-7 if name == "TANH" else 2**-8, INT16: 2**-15}[x.dtype]
        zero_point = -128 if (name, x.dtype) == ("LOGISTIC", INT8) else 0
        return self.add(name, [x], self.graph.tensor(x.shape, x.dtype, scale, zero_point))

    def lstm(self, dtype, shape, units, cell_scale=2**-11, span=1.0, **settings):
        x = self.graph.input(self.tensor(shape, dtype, span))
        states = (shape[settings.get("timeMajor", False)], units)
        hidden = self.tensor(states, dtype, isVariable=True)
        kind = (FLOAT,) if dtype == FLOAT else (INT16, cell_scale)
        cell = self.graph.tensor(states, *kind, isVariable=True)
        weight = FLOAT if dtype == FLOAT else INT8
        bias = {FLOAT: FLOAT, INT8: "int32", INT16: "int64"}[dtype]
        gates = [self.weights((units, n), weight) for n in (shape[2], units) for _ in range(4)]
        biases = [self.biases(units, x, gate, bias) for gate in gates[:4]]
        inputs = [x, *gates, *[None] * 3, *biases, None, None, hidden, cell, *[None] * 4]
        settings = options(
            "UnidirectionalSequenceLSTM", fusedActivationFunction=FUSED.TANH, **settings
        )
        output = self.graph.like(hidden, (*shape[:2], units))
        return self.add("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, output, settings)

    def svdf(self, kept, shape, units, rank=2, memory=3, fused=FUSED.NONE):
        """`kept` is the type of the state and the time weights."""
        dtype, filters = FLOAT if kept == FLOAT else INT8, units * rank
        x = self.graph.input(self.tensor(shape, dtype))
        state = self.tensor((shape[0], filters * memory), kept, 2, isVariable=True)
        times = self.weights((filters, memory), kept, 2000 if kept == INT16 else 127)
        biases = self.biases(units, state, times, FLOAT if kept == FLOAT else "int32")
        inputs = [x, self.weights((filters, shape[1]), dtype), times, biases, state]
        settings = options("SVDF", rank=rank, fusedActivationFunction=fused)
        return self.add("SVDF", inputs, self.tensor((shape[0], units), dtype, 4), settings)

    def sizes(self, *limits):
        return [int(self.random.integers(1, limit + 1)) for limit in limits]

    def operand(self, index):
        return self.graph.table.tensors[self.graph.table.operators[0].inputs[index]]

    def to_bytes(self):
        return self.model.to_bytes()


@pytest.mark.parametrize(("dtype", "count"), [(INT8, 150), (INT16, 3)])
def test_sigmoids_have_the_same_bits_for_every_input(dtype, count):
    layers, limits = Layers(), np.iinfo(dtype)
    every = layers.graph.constant(np.arange(limits.min, limits.max + 1).reshape(-1, 64), dtype)
    buffer = layers.graph.table.tensors[every.index].buffer
    spans = [4, 8, 8.003, 16, 16.005, 4096, *2 ** layers.random.uniform(-1, 6, count)]
    for span, name in itertools.product(spans, ("LOGISTIC", "TANH")):
        zero_point = int(layers.random.integers(-128, 128)) if dtype == INT8 else 0
        x = layers.graph.tensor(every.shape, dtype, span / -limits.min, zero_point, buffer=buffer)
        layers.sigmoid(name, x)
    prove_compiled(layers.to_bytes())


def test_float_sigmoids_agree_far_from_zero():
    layers = Layers()
    values = [*np.linspace(-20, 20, 161), -1e30, -200, 200, 1e30]
    for name in ("LOGISTIC", "TANH"):
        layers.sigmoid(name, layers.graph.constant(values, FLOAT))
    prove_compiled(layers.to_bytes())


@pytest.mark.parametrize("dtype", TYPES)
def test_a_sigmoid_runs_in_place(dtype):
    layers = Layers()
    x = layers.graph.input(layers.tensor((2, 3, 4, 8), dtype, 6))
    prove_compiled(layers.sigmoid("TANH", x).to_bytes())
    assert macro("net.h", "ARENA_BYTES") == 192 * np.dtype(dtype).itemsize


@pytest.mark.parametrize("dtype", TYPES)
def test_lstms_agree_over_several_runs(dtype):
    layers = Layers(1)
    cell_scales = (2**-15, 2**-12, 2**-9, 0.0007)
    for major, clip, scale in itertools.product((False, True), (0, 0.4, 10), cell_scales):
        *shape, units, span = layers.sizes(4, 5, 20, 12, 8)
        layers.lstm(dtype, shape, units, scale, span, timeMajor=major, cellClip=clip)
    prove_compiled(layers.to_bytes())


def test_svdfs_agree_over_several_runs():
    layers = Layers(2)
    activations = (FUSED.NONE, FUSED.RELU, FUSED.RELU_N1_TO_1, FUSED.RELU6)
    for kept, fused, memory in itertools.product(TYPES, activations, (1, 2, 7)):
        *shape, units, rank = layers.sizes(3, 20, 12, 3)
        layers.svdf(kept, shape, units, rank, memory, fused)
    prove_compiled(layers.to_bytes())


def test_an_svdf_of_one_row_runs_in_place():
    prove_compiled(Layers().svdf(INT16, (1, 32), 48).to_bytes())
    assert macro("net.h", "ARENA_BYTES") == 48


@pytest.mark.parametrize(
    ("layer", "dtype", "shape", "units", "distance"),
    [
        (Layers.lstm, INT8, (2, 4, 8), 5, 4),
        (Layers.lstm, INT16, (1, 4, 4), 7, 15),
        (Layers.lstm, FLOAT, (2, 2, 3), 4, 6),
        (Layers.svdf, INT8, (3, 4), 8, 8),
        (Layers.svdf, FLOAT, (4, 3), 5, 6),
    ],
)
def test_the_safe_distance_is_taken_and_is_the_least(layer, dtype, shape, units, distance):
    model, width = layer(Layers(), dtype, shape, units).to_bytes(), np.dtype(dtype).itemsize
    expected = expected_of(model)
    compile_model(model)
    assert agrees(run_on_host(), expected)
    source = Path("net.c").read_text()
    start, output = map(int, re.findall(r"ROWS\(arena \+ (\d+)", source))
    assert start - output == distance * width
    # The input moves down, since the output may end where the arena does.
    write("net.c", re.sub(rf"arena \+ {start}\b", f"arena + {start - width}", source))
    assert not agrees(run_on_host(), expected)


def refusal_of(layers):
    return refusal("compile", write("model.tflite", layers.to_bytes()), "-o", "net.c")


@pytest.mark.parametrize(
    ("index", "replacement", "message"),
    [
        (1, -1, "input 1 must be a constant of 5 by 3 weights"),
        (9, 0, "peepholes"),
        (16, 0, "a projection"),
        (20, 0, "layer normalisation"),
        (19, 0, "input 19 must be a variable"),
    ],
)
def test_other_kinds_of_lstm_are_refused(index, replacement, message):
    layers = Layers().lstm(INT8, (1, 2, 3), 5)
    layers.graph.table.operators[0].inputs[index] = replacement
    assert message in refusal_of(layers)


def test_weights_with_a_scale_for_each_unit_are_refused():
    layers = Layers().lstm(INT8, (1, 2, 3), 5)
    numbers = layers.operand(2).quantization
    numbers.scale, numbers.zeroPoint = numbers.scale * 5, [0] * 5
    assert "input 2 must have one scale" in refusal_of(layers)


@pytest.mark.parametrize("rank", [0, -2, 3])
def test_an_svdf_with_the_wrong_rank_is_refused(rank):
    layers = Layers().svdf(INT8, (1, 4), 4)
    layers.graph.table.operators[0].builtinOptions.rank = rank
    assert "8 filters are not its units times its rank" in refusal_of(layers)


@pytest.mark.parametrize(
    ("dtype", "message"),
    [(INT8, "must be -128"), (INT16, "must be 2^-15"), ("int32", "no kernel for int32 to int32")],
)
def test_a_logistic_with_an_unusual_output_is_refused(dtype, message):
    layers = Layers()
    x = layers.graph.input(layers.graph.tensor((4,), dtype, 0.01))
    assert message in refusal_of(layers.add("LOGISTIC", [x], layers.graph.like(x)))
