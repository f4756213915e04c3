"""Seeded random ONNX models whose sizes follow from two counts that data decides."""

import itertools
import random

import numpy as np
from numpy import float32
from onnx import TensorProto
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from onnx_arena import session_of
from onnx_networks import typed
from onnx_nodes import LARGEST, Sketch, fed, floats, ones

ROWS = (7, 4)
REFUSALS = (runtime.Fail, runtime.InvalidArgument, runtime.RuntimeException)


class Program:
    """Its tensors are float matrices, and its numbers lists of one int64."""

    def __init__(self, seed, size):
        self.random, self.sketch = random.Random(seed), Sketch(19)
        self.add = self.sketch.add
        self.tensors = [self.add("Compress", fed(n, 4), fed(n, dtype=bool), axis=0) for n in ROWS]
        self.numbers = [self.add("Shape", tensor, end=1) for tensor in self.tensors]
        for _ in range(size):
            self.numbers.append(self.arithmetic())
            self.tensors.append(self.operator(self.tensor()))
            axis = self.random.randrange(2)
            self.numbers.append(self.add("Shape", self.tensors[-1], start=axis, end=axis + 1))

    def tensor(self):
        return self.random.choice(self.tensors)

    def small(self, low=-3, high=8):
        return [self.random.randint(low, high)]

    def number(self, low=-3):
        return self.random.choice(self.numbers) if self.random.random() < 0.7 else self.small(low)

    def length(self):
        number = self.number(0)
        return self.add("Abs", number) if self.random.random() < 0.3 else number

    def pair(self, first, second):
        return self.add("Concat", *self.random.sample([first, second], 2), axis=0)

    def arithmetic(self):
        add, pick, a, b = self.add, self.random.choice, self.number(), self.number()

        def through_reals():
            real = add(pick(["Mul", "Div"]), add("Cast", a, to=1), floats(pick([0.4, -1.5, 2])))
            return add("Cast", add(pick(["Floor", "Ceil", "Round", "Neg"]), real), to=7)

        return pick(
            [
                lambda: add(pick(["Add", "Sub", "Mul", "Min", "Max"]), a, b),
                lambda: add(pick(["Add", "Sub"]), a, self.small(0, 2)),
                lambda: add(pick(["Div", "Mod"]), a, add("Max", b, [1])),
                lambda: add("Mod", a, self.small(1), fmod=1),
                lambda: add(pick(["Neg", "Abs", "Sign"]), a),
                lambda: add(
                    "Where", add(pick(["Less", "Equal", "Greater"]), a, b), self.number(), a
                ),
                lambda: add("Cast", add("Not", add("Cast", a, to=TensorProto.BOOL)), to=7),
                lambda: add("Cast", add("Cast", add("Mul", a, [40]), to=TensorProto.INT8), to=7),
                lambda: add("Clip", a, 1, 5),
                lambda: add("Pow", a, 2),
                lambda: add(pick(["ReduceSum", "ReduceProd", "ReduceMin"]), self.pair(a, b)),
                lambda: add("Gather", add("CumSum", self.pair(a, b), 0), [1]),
                lambda: add("Gather", [3, 9, 1], add("Mod", a, [3])),
                lambda: add("Unsqueeze", add("Size", self.tensor()), [0]),
                through_reals,
            ]
        )()

    def operator(self, x):
        add, pick, axis = self.add, self.random.choice, self.random.randrange(2)

        def counted():
            ends = [add("Squeeze", self.number(), [0]) for _ in range(2)]
            steps = add("Cast", add("Range", *ends, pick([1, 1, 2, -1])), to=1)
            return add("Unsqueeze", steps, [axis])

        def as_image(operator, *operands, **settings):
            image = add(operator, add("Unsqueeze", x, [0, 1]), *operands, **settings)
            return add("Squeeze", image, [0, 1])

        def listed():
            items = add("SplitToSequence", x, pick([1, 2]), axis=axis)
            items = add("SequenceErase", add("SequenceInsert", items, x), pick([0, -1]))
            if self.random.random() < 0.5:
                return add("SequenceAt", items, pick([0, -1]))
            return add("ConcatFromSequence", items, axis=axis)

        def kept_ratio():
            sizes, policy = (
                add("Add", self.pair(self.length(), [2]), 1),
                pick(["larger", "smaller"]),
            )
            return add("Resize", x, None, None, sizes, keep_aspect_ratio_policy=f"not_{policy}")

        window = {"kernel_shape": [3, 1], "strides": [pick([1, 2]), 1], "pads": [1, 0, 1, 0]}
        return pick(
            [
                lambda: add("ConstantOfShape", self.pair(self.length(), self.length())),
                lambda: add("Reshape", x, self.pair(self.number(), [-1])),
                lambda: add("Reshape", x, self.pair(add("Shape", x, end=1), [-1])),
                lambda: add("Reshape", x, self.pair(self.number(), self.number())),
                lambda: add("Slice", x, self.number(), self.number(), [axis], [pick([1, 2, -1])]),
                lambda: add("Slice", x, self.number(), [LARGEST], [axis]),
                lambda: add("Pad", x, self.pair(self.number(), self.number()), None, [axis]),
                lambda: add("Tile", x, self.pair(add("Min", self.length(), [3]), [1])),
                lambda: add("Expand", x, self.pair(self.length(), [1])),
                lambda: add("Concat", x, self.tensor(), axis=axis),
                lambda: add("Split", x, axis=axis, num_outputs=2, outputs=2)[:-1] + pick("01"),
                lambda: add("Transpose", x),
                lambda: add("Flatten", x, axis=pick([0, 2])),
                lambda: add("Add", x, self.tensor()),
                lambda: add("MatMul", x, add("Transpose", self.tensor())),
                lambda: add("ReduceSum", x, [axis]),
                lambda: add("TopK", x, self.length(), axis=axis, outputs=2),
                lambda: add("Resize", x, None, floats(pick([0.5, 1.5, 2]), 1)),
                lambda: as_image("MaxPool", ceil_mode=pick([0, 1]), **window),
                lambda: as_image("ConvTranspose", ones(1, 1, 3, 1), **window),
                counted,
                listed,
                kept_ratio,
                *[lambda: self.branch(x), lambda: self.loop(x)] * 3,
            ]
        )()

    def condition(self):
        is_less = self.add("Less", self.number(), self.random.choice(self.numbers))
        return self.add("Squeeze", is_less, [0])

    def branch(self, x):
        then, other = (self.sketch.graph(lambda: [self.operator(x)]) for _ in range(2))
        return self.add("If", self.condition(), then_branch=then, else_branch=other)

    def loop(self, x):
        add, pick, outside = self.add, self.random.choice, self.numbers
        turn, goes, state = (f"{name}{self.sketch.count}" for name in ("turn", "goes", "state"))

        def body():
            self.numbers = [*outside, add("Unsqueeze", turn, [0]), add("Shape", state, end=1)]
            return self.condition() if pick([0, 1]) else goes, self.operator(state)

        inputs = typed(turn, TensorProto.INT64, []), typed(goes, TensorProto.BOOL, []), typed(state)
        graph, self.numbers = self.sketch.graph(body, *inputs), outside
        turns = pick([0, 1, 2, 3, add("Squeeze", add("Min", self.length(), [3]), [0])])
        return add("Loop", turns, True, x, body=graph)

    def model_with_last_outputs(self):
        """The other tensors die, so that their bytes are shared."""
        model = self.sketch.model()
        read = {name for node in model.graph.node for name in node.input}
        for output in [output for output in model.graph.output if output.name in read]:
            model.graph.output.remove(output)
        return model

    def runs(self):
        """The feeds and results of each run that ends well, for every pair of counts."""
        try:
            session = session_of(self.sketch.model().SerializeToString())
        except REFUSALS:
            return
        names = [output.name for output in session.get_outputs()]
        masks = [name for name, fed in self.sketch.feeds.items() if fed.dtype != float32]
        numbers = np.random.default_rng(0)
        feeds = {
            n: numbers.normal(size=a.shape).astype(float32) for n, a in self.sketch.feeds.items()
        }
        for counts in itertools.product(*(range(n + 1) for n in ROWS)):
            kept = {m: np.arange(n) < k for m, n, k in zip(masks, ROWS, counts, strict=True)}
            feeds |= kept
            try:
                yield dict(feeds), dict(zip(names, session.run(None, feeds), strict=True))
            except REFUSALS:
                continue
