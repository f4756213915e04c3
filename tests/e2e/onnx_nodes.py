"""Small ONNX models, and the shapes that the command and ONNX Runtime find in them."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from command import DONE, attempt, read_json

NODE_TESTS = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
MICROSOFT, ML = "com.microsoft", "ai.onnx.ml"
LARGEST = 2**63 - 1
TYPE_NAMES = {number: name.lower() for name, number in onnx.TensorProto.DataType.items()} | {
    onnx.TensorProto.FLOAT: "float32",
    onnx.TensorProto.DOUBLE: "float64",
}

onnxruntime.set_default_logger_severity(4)


class Fed:
    """An input whose elements are known only at run time."""

    def __init__(self, array):
        self.array = array


def fed(*shape, dtype=np.float32):
    return Fed(np.ones(shape, dtype))


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def floats(*values):
    return np.array(values, np.float32)


class Sketch:
    """Builds a model in which every node's outputs are the graph's, with nothing declared."""

    def __init__(self, opset=21):
        self.opset, self.nodes, self.stored, self.feeds = opset, [], [], {}
        self.count = 0

    def name_of(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        name = f"in{len(self.stored) + len(self.feeds)}"
        if isinstance(operand, Fed):
            self.feeds[name] = operand.array
        else:
            array = np.array([], np.int64) if operand.__class__ is list and not operand else operand
            self.stored.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def add(self, operator, *operands, outputs=1, **attributes):
        names = [f"out{self.count}_{k}" for k in range(outputs)]
        self.count += 1
        inputs = [self.name_of(operand) for operand in operands]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0]

    def graph(self, make, *inputs):
        """A graph for an attribute, of the nodes that `make` adds and the names that it returns."""
        outer, self.nodes = self.nodes, []
        outputs = [onnx.ValueInfoProto(name=self.add("Identity", name)) for name in make()]
        inner, self.nodes = self.nodes, outer
        return helper.make_graph(inner, f"graph{self.count}", inputs, outputs)

    def model(self):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in self.feeds.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for node in self.nodes for name in node.output]
        graph = helper.make_graph(self.nodes, "sketch", inputs, outputs, self.stored)
        versions = {"": self.opset, MICROSOFT: 1, ML: 3}
        opsets = [helper.make_opsetid(*entry) for entry in versions.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def run(self):
        """Each output's type and shape, from a real run."""
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.model().SerializeToString(), options)
        results = zip(session.get_outputs(), session.run(None, self.feeds), strict=True)
        return {output.name: (array.dtype.name, list(array.shape)) for output, array in results}


def inferred(model, *options):
    """Each tensor's type and shape, or the message with which the model is refused."""
    data = model if isinstance(model, bytes) else model.SerializeToString()
    result = attempt("convert", "-", "-o", "graph.json", *options, stdin=data)
    if result.returncode != DONE:
        return result.stderr
    return {t["name"]: (t["type"], t.get("shape")) for t in read_json("graph.json")["tensors"]}


def holds(found, true) -> bool:
    """Whether it has the type and the rank, and no dimension that is too small."""
    pairs = zip(found[1], true[1], strict=False)
    return found[0] == true[0] and len(found[1]) == len(true[1]) and all(a >= b for a, b in pairs)


def node_tests():
    """The folders and models of those that take and give only tensors of numbers."""
    for folder in sorted(NODE_TESTS.iterdir()):
        model = onnx.load(folder / "model.onnx")
        ends = [*model.graph.input, *model.graph.output]
        if all(end.type.tensor_type.elem_type not in (0, onnx.TensorProto.STRING) for end in ends):
            for output in model.graph.output:
                output.ClearField("type")
            model.graph.ClearField("value_info")
            yield folder, model


def recorded(folder, role, index):
    return onnx.load_tensor(folder / "test_data_set_0" / f"{role}_{index}.pb")


def store_inputs(folder, model, most_elements, first=0):
    for index, value in enumerate(model.graph.input[first:], first):
        tensor = recorded(folder, "input", index)
        tensor.name = value.name
        if np.prod(tensor.dims) <= most_elements:
            model.graph.initializer.append(tensor)
            model.graph.input.remove(value)
