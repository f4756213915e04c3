"""Small ONNX networks with weights, one for each kind of layer."""

import numpy as np
import onnx
from onnx import helper

from onnx_nodes import Fed, Sketch, floats


class Net(Sketch):
    def __init__(self, seed=0, opset=21, batch=2):
        super().__init__(opset)
        self.random, self.batch = np.random.default_rng(seed), batch

    def weights(self, *shape, centre=0.0):
        spread = 1 / np.sqrt(np.prod(shape[1:]) if len(shape) > 1 else 4)
        return self.name_of(self.random.normal(centre, spread, shape).astype(np.float32))

    def input(self, *shape):
        return self.name_of(Fed(self.random.normal(0, 1, (self.batch, *shape)).astype(np.float32)))

    def conv(self, x, inputs, outputs, taps=(3, 3), group=1, **attributes):
        filters = self.weights(outputs, inputs // group, *taps)
        return self.add("Conv", x, filters, self.weights(outputs), group=group, **attributes)

    def dense(self, x, inputs, outputs):
        return self.add(
            "Add", self.add("MatMul", x, self.weights(inputs, outputs)), self.weights(outputs)
        )

    def image(self):
        """4 x 5 x 6, after a layer, so that a gradient must pass whatever follows."""
        return self.conv(self.input(2, 7, 8), 2, 4)

    def thumbnail(self):
        """2 x 3 x 4, for operators that the standard's own code runs slowly."""
        return self.conv(self.input(2, 5, 6), 2, 2)

    def sequence(self):
        """3 positions of 4 features."""
        return self.dense(self.input(3, 5), 5, 4)

    def ending_in(self, *outputs):
        model = self.model()
        model.graph.ClearField("output")
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
        model.ClearField("opset_import")
        model.opset_import.append(helper.make_opsetid("", self.opset))
        return onnx.shape_inference.infer_shapes(model, strict_mode=True)


def function(name, **attributes):
    return lambda n: n.add(name, n.image(), **attributes)


def of_positives(name):
    return lambda n: n.add(name, n.add("Softplus", n.image()))


def pair(name):
    return lambda n: n.add(name, n.image(), n.add("Exp", n.conv(n.input(1, 7, 3), 1, 4)))


def recurrent(name, gates, ways=1, **attributes):
    def make(n):
        x = n.add("Transpose", n.sequence(), perm=[1, 0, 2])
        weights = [n.weights(ways, gates * 3, width) for width in (4, 3)]
        y = n.add(name, x, *weights, n.weights(ways, gates * 6), hidden_size=3, **attributes)
        return n.add("Transpose", y, perm=[2, 0, 1, 3])

    return make


def attention(n):
    x = n.sequence()
    split = [n.add("Reshape", n.dense(x, 4, 6), [0, 3, 2, 3]) for _ in range(3)]
    orders = [[0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]]
    q, k, v = (
        n.add("Transpose", part, perm=order) for part, order in zip(split, orders, strict=True)
    )
    mixed = n.add("MatMul", n.add("Softmax", n.add("MatMul", q, k)), v)
    return n.dense(n.add("Reshape", n.add("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 3, 6]), 6, 4)


def embedding(n):
    words = n.name_of(Fed(n.random.integers(-7, 7, (n.batch, 5))))
    return n.add("Gather", n.weights(7, 4), words)


def tied(n):
    table = n.weights(5, 4)
    hidden = n.add("Tanh", n.add("MatMul", n.input(3, 5), table))
    return n.add("MatMul", hidden, n.add("Transpose", table))


def residual(n):
    x = n.add("Relu", n.image())
    return n.add("Add", x, n.conv(x, 4, 4, pads=[1, 1, 1, 1]))


def excited(n):
    x = n.image()
    return n.add("Mul", x, n.add("Sigmoid", n.conv(n.add("GlobalAveragePool", x), 4, 4, (1, 1))))


def halves(n):
    first = n.add("Split", n.image(), outputs=2, axis=1, num_outputs=2)
    return n.add("Mul", first, n.add("Sigmoid", first[:-1] + "1"))


def shuffled(n):
    x = n.add("Transpose", n.add("Reshape", n.image(), [0, 2, 2, 5, 6]), perm=[0, 2, 1, 3, 4])
    return n.conv(n.add("Reshape", x, [0, 4, 5, 6]), 4, 2)


def chosen(n):
    x = n.image()
    return n.add("Where", n.add("Greater", n.input(1, 5, 6), floats(0)), x, n.add("Sin", x))


def transposed(inputs_per_group=4, **attributes):
    def make(n):
        group = 4 // inputs_per_group
        filters, bias = n.weights(4, 2, 3, 2), n.weights(2 * group)
        return n.add("ConvTranspose", n.image(), filters, bias, group=group, **attributes)

    return make


FUNCTIONS = "Abs Cos Elu Erf Exp Gelu HardSigmoid HardSwish LeakyRelu Mish Neg Relu Selu Sigmoid"
FUNCTIONS += " Sin Softplus Softsign Tanh GlobalAveragePool GlobalMaxPool"
WINDOW = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
LAYERS = {
    **{name: function(name) for name in FUNCTIONS.split()},
    **{name: of_positives(name) for name in ["Log", "Reciprocal", "Sqrt"]},
    **{name: pair(name) for name in ["Add", "Sub", "Mul", "Div", "Max", "Min"]},
    **{f"{name} of channels": function(name, axis=1) for name in ["Softmax", "LogSoftmax"]},
    **{
        f"Reduce{name}": lambda n, name=name: n.add(f"Reduce{name}", n.image(), [1, 3])
        for name in ["Sum", "Mean", "Max", "Min", "L2"]
    },
    "Gelu by tanh": function("Gelu", approximate="tanh"),
    "Clip": lambda n: n.add("Clip", n.image(), np.float32(-0.5), np.float32(0.75)),
    "Relu6": lambda n: n.add("Clip", n.image(), np.float32(0), np.float32(6)),
    "Pow": lambda n: n.add("Pow", n.add("Sigmoid", n.image()), np.float32(1.7)),
    "PRelu": lambda n: n.add("PRelu", n.image(), n.weights(4, 1, 1)),
    "Where": chosen,
    "strided": lambda n: n.conv(n.image(), 4, 3, (2, 3), strides=[2, 3], pads=[0, 2, 1, 1]),
    "dilated": lambda n: n.conv(n.image(), 4, 3, dilations=[2, 2], pads=[2, 1, 2, 1]),
    "grouped": lambda n: n.conv(n.image(), 4, 6, group=2),
    "depthwise": lambda n: n.conv(n.image(), 4, 8, group=4, pads=[1, 1, 1, 1]),
    "one axis": lambda n: n.conv(n.conv(n.input(2, 17), 2, 4, (5,)), 4, 3, (3,), strides=[2]),
    "transposed": transposed(strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 0]),
    "transposed by one": transposed(dilations=[2, 1]),
    "MaxPool": function("MaxPool", **WINDOW),
    "MaxPool after Tanh": lambda n: n.add("MaxPool", n.add("Tanh", n.image()), **WINDOW),
    "AveragePool": function("AveragePool", **WINDOW),
    "AveragePool with padding": function("AveragePool", count_include_pad=1, **WINDOW),
    "nearest": lambda n: n.add("Resize", n.thumbnail(), None, floats(1, 1, 2, 3)),
    "linear": lambda n: n.add("Resize", n.thumbnail(), None, floats(1, 1, 2, 1.5), mode="linear"),
    "Pad": lambda n: n.conv(n.add("Pad", n.image(), [0, 0, 1, 2, 0, 0, 2, 0]), 4, 2),
    "reflect": lambda n: n.add("Pad", n.image(), [0, 0, 1, 2, 0, 0, 2, 0], mode="reflect"),
    "Slice": lambda n: n.add("Slice", n.image(), [3, 1], [0, 6], [1, 3], [-2, 2]),
    "Concat": lambda n: n.add("Concat", n.image(), n.input(1, 5, 6), n.image(), axis=1),
    "Split": halves,
    "DepthToSpace": function("DepthToSpace", blocksize=2, mode="CRD"),
    "Flatten": lambda n: n.add(
        "Gemm", n.add("Flatten", n.image()), n.weights(3, 120), n.weights(3), transB=1
    ),
    "LayerNormalization": lambda n: n.add(
        "LayerNormalization", n.sequence(), n.weights(4, centre=1), n.weights(4)
    ),
    "InstanceNormalization": lambda n: n.add(
        "InstanceNormalization", n.image(), n.weights(4, centre=1), n.weights(4)
    ),
    "GroupNormalization": lambda n: n.add(
        "GroupNormalization", n.image(), n.weights(4, centre=1), n.weights(4), num_groups=2
    ),
    "RNN": recurrent("RNN", 1),
    "GRU": recurrent("GRU", 3),
    "GRU as in PyTorch": recurrent("GRU", 3, linear_before_reset=1),
    "LSTM": recurrent("LSTM", 4),
    "LSTM both ways": recurrent("LSTM", 4, 2, direction="bidirectional"),
    "attention": attention,
    "embedding": embedding,
    "tied weights": tied,
    "residual": residual,
    "excited": excited,
    "shuffled": shuffled,
}


def layer(name, **settings):
    """The model, and inputs for it."""
    net = Net(**settings)
    return net.ending_in(LAYERS[name](net)), net.feeds


def batch_norm(n, x, channels):
    spread = n.random.uniform(0.5, 2, channels).astype(np.float32)
    scale, shift, mean = (n.weights(channels, centre=centre) for centre in (1, 0, 0))
    return n.add("BatchNormalization", x, scale, shift, mean, spread)


def classifier(seed=0, side=16, batch=1):
    """With the layers of a small MobileNet."""
    n = Net(seed, batch=batch)
    x = n.add("Relu", n.conv(n.input(3, side, side), 3, 8, pads=[1] * 4))
    wide = n.add("Clip", n.conv(x, 8, 32, (1, 1)), np.float32(0), np.float32(6))
    wide = n.add("Relu", n.conv(wide, 32, 32, group=32, pads=[1] * 4))
    x = n.add("Add", x, n.conv(wide, 32, 8, (1, 1)))
    x = n.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = n.add("Concat", n.add("Sigmoid", n.conv(x, 8, 4, (1, 1))), n.add("LeakyRelu", x), axis=1)
    x = n.add("Flatten", n.add("GlobalAveragePool", n.conv(x, 12, 16, strides=[2, 2])))
    scores = n.add("Gemm", x, n.weights(5, 16), n.weights(5), transB=1)
    return n.ending_in(n.add("Softmax", scores)), n.feeds
