"""Loads a compiled training step, and checks it against differences of another implementation."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np

from command import macro, snugfit
from compiled import STRICT

GUARD = 256


class Learner:
    count = 0

    def __init__(self, source, *options):
        self.summary = snugfit("compile", source, "-o", "net.c", *options).stdout
        Learner.count += 1  # A library of the same name would not be loaded again.
        library = Path(f"net{Learner.count}.so").resolve()
        subprocess.run(
            ["cc", *STRICT, "-shared", "-fPIC", "net.c", "-lm", "-o", library], check=True
        )
        self.net = ctypes.CDLL(str(library))
        self.net.net_input.restype = self.net.net_output.restype = ctypes.c_void_p
        self.net.net_weight_name.restype = ctypes.c_char_p
        self.sizes = [macro("net.h", f"{part}_BYTES") for part in ("ARENA", "STATE")]
        self.arena, self.state = (
            ctypes.create_string_buffer(b"\xff" * (size + GUARD)) for size in self.sizes
        )
        listed = re.findall(r"weight \d+: .*, \[([\d,]*)\](, trained)?", Path("net.h").read_text())
        self.names = [self.net.net_weight_name(i).decode() for i in range(len(listed))]
        self.shapes = [[int(n) for n in shape.split(",") if n] for shape, _ in listed]
        self.trained = [name for name, (_, mark) in zip(self.names, listed, strict=True) if mark]
        self.net.net_reset(self.state)

    def weights(self):
        arrays = [np.empty(shape, np.float32) for shape in self.shapes]
        for i, array in enumerate(arrays):
            assert self.net.net_weight_bytes(i) == array.nbytes
            self.net.net_read_weight(self.state, i, array.ctypes)
        return dict(zip(self.names, arrays, strict=True))

    def set_weights(self, weights):
        for name, array in weights.items():
            self.net.net_write_weight(
                self.state, self.names.index(name), np.ascontiguousarray(array, np.float32).ctypes
            )

    def set_rate(self, rate):
        self.net.net_set_learning_rate(self.state, ctypes.c_float(rate))

    def run(self, *inputs):
        """Returns output 0, which in a step is the loss."""
        ctypes.memset(self.arena, 0xFF, self.sizes[0])
        for i, given in enumerate(inputs):
            assert self.net.net_input_bytes(i) == given.nbytes
            ctypes.memmove(self.net.net_input(self.arena, i), given.tobytes(), given.nbytes)
        assert self.net.net_run(self.arena, self.state) == 0
        for memory, size in zip((self.arena, self.state), self.sizes, strict=True):
            assert memory.raw[size:-1] == b"\xff" * GUARD
        output = ctypes.string_at(self.net.net_output(self.arena, 0), self.net.net_output_bytes(0))
        return np.frombuffer(output, np.float32).squeeze()

    def gradients(self, *inputs):
        """The loss too. The optimiser must be SGD."""
        self.set_rate(64)
        before, loss, after = self.weights(), self.run(*inputs), self.weights()
        self.set_weights(before)
        return loss, {name: (before[name] - after[name]) / 64 for name in self.trained}


def softmax(x, axis=-1):
    shares = np.exp(x - x.max(axis, keepdims=True))
    return shares / shares.sum(axis, keepdims=True)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


LOSSES = {
    "mse": lambda y, label: np.mean((y - label) ** 2),
    "cross-softmax": lambda y, label: -np.mean(np.sum(label * np.log(softmax(y)), -1)),
    "cross-sigmoid": lambda y, label: np.mean(np.logaddexp(0, y) - label * y),
}


def prove_gradients(learner, inputs, loss_of, steps=(1e-6,), slack=1e-3):
    """`loss_of` takes the weights. Each gradient is tried along two random directions. A long step
    may cross a kink and a short one may drown in rounding, so one that agrees is enough."""
    weights = {name: array.astype(np.float64) for name, array in learner.weights().items()}
    loss, gradients = learner.gradients(*inputs)
    assert gradients
    np.testing.assert_allclose(loss, loss_of(weights), 1e-4)
    random = np.random.default_rng(0)
    largest = max(map(np.linalg.norm, gradients.values()))
    for name, gradient in gradients.items():
        for _ in range(2):
            way = random.normal(0, 1, gradient.shape)
            ends = [
                [loss_of(weights | {name: weights[name] + way * s}) for s in (step, -step)]
                for step in steps
            ]
            slopes = -np.diff(ends).ravel() / steps / 2
            error = np.abs(slopes - np.sum(gradient * way)).min()
            assert error <= slack * (np.linalg.norm(gradient) + largest / 100), (name, error)
