"""Transformer blocks as graph files and as ONNX, with what each operator computes."""

import math

import numpy as np
import onnx
from onnx import helper, numpy_helper

ITEM = 8


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def normalise(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


FUNCTIONS = {"softmax": softmax, "norm": normalise, "tanh": np.tanh, "add": np.add}


def compute(op, inputs, adds_bias=True):
    """A product's type is its einsum, and a third input is its bias."""
    if op["type"] in FUNCTIONS:
        return FUNCTIONS[op["type"]](*inputs)
    return np.einsum(op["type"], *inputs[:2]) + (sum(inputs[2:]) if adds_bias else 0)


def block_graph(batch, length, width, heads, layers=1):
    extents = {
        "b": batch,
        "s": length,
        "t": length,
        "d": width,
        "h": heads,
        "e": width // heads,
        "f": 4 * width,
    }
    tensors, ops = [], []

    def tensor(name, labels, kind="value"):
        shape = [extents[label] for label in labels]
        size = ITEM * math.prod(shape)
        tensors.append({"name": name, "bytes": size, "shape": shape, "kind": kind, "align": ITEM})
        return name

    def weight(name, labels):
        return tensor(name, labels, "constant")

    def product(name, formula, *inputs):
        factors, result = formula.split("->")
        flops = 2 * math.prod(extents[label] for label in set(factors) - {","})
        axes = f"{factors},+{result[-1]}->{result}" if len(inputs) > 2 else f"{formula};0;1"
        outputs = [tensor(name, result)]
        ops.append(
            {
                "name": name,
                "type": formula,
                "axes": axes,
                "inputs": inputs,
                "outputs": outputs,
                "flops": flops,
            }
        )
        return name

    def apply(name, kind, labels, *inputs):
        free = labels[:-1] + "_" if kind in ("softmax", "norm") else labels
        axes = ",".join([free] * len(inputs)) + f"->{free}" + (";0+1" if kind == "add" else "")
        ops.append(
            {
                "name": name,
                "type": kind,
                "axes": axes,
                "inputs": inputs,
                "inplace": [[name, inputs[0]]],
            }
        )
        ops[-1]["outputs"] = [tensor(name, labels)]
        return name

    x = tensor("x", "bsd", "input")
    for n in range(layers):
        even = apply(f"norm{n}", "norm", "bsd", x)
        q, k, v = (
            product(f"{c}{n}", "bsd,dhe->bshe", even, weight(f"w{c}{n}", "dhe")) for c in "qkv"
        )
        scores = product(f"scores{n}", "bshe,bthe->bhst", q, k)
        shares = apply(f"shares{n}", "softmax", "bhst", scores)
        mixed = product(f"mixed{n}", "bhst,bthe->bshe", shares, v)
        out = product(f"out{n}", "bshe,hed->bsd", mixed, weight(f"wout{n}", "hed"))
        x = apply(f"middle{n}", "add", "bsd", out, x)
        even = apply(f"renorm{n}", "norm", "bsd", x)
        up = product(f"up{n}", "bsd,df->bsf", even, weight(f"wup{n}", "df"), weight(f"bup{n}", "f"))
        bent = apply(f"bent{n}", "tanh", "bsf", up)
        down = product(
            f"down{n}", "bsf,fd->bsd", bent, weight(f"wdown{n}", "fd"), weight(f"bdown{n}", "d")
        )
        x = apply(f"end{n}", "add", "bsd", down, x)
    return {"format": 1, "tensors": tensors, "ops": ops, "inputs": ["x"], "outputs": [x]}


def outlined(graph, first, end, kind="call", binding="copy"):
    """The graph with those operators in a region. A loop's must turn one tensor into its like."""
    tensors = {tensor["name"]: tensor for tensor in graph["tensors"]}
    moved, later = graph["ops"][first:end], graph["ops"][end:]
    made = [op["outputs"][0] for op in moved]
    read = dict.fromkeys(name for op in moved for name in op["inputs"])
    inputs = [name for name in read if name not in made and tensors[name]["kind"] != "constant"]
    wanted = {name for op in later for name in op["inputs"]} | set(graph["outputs"])
    outputs = [name for name in made if name in wanted]

    def inner(names):
        return [name if tensors[name]["kind"] == "constant" else f"{name}.in" for name in names]

    ops = [
        op
        | {key: inner(op[key]) for key in ("inputs", "outputs")}
        | {"inplace": [inner(pair) for pair in op.get("inplace", [])]}
        for op in moved
    ]
    regions = [{"name": "body", "inputs": inner(inputs), "outputs": inner(outputs), "ops": ops}]
    if kind == "loop":
        regions.insert(0, {"name": "condition", "inputs": [None], "outputs": [], "ops": []})
    call = {"kind": kind, "regions": list(range(len(regions))), "binding": binding}
    caller = {"name": kind, "inputs": inputs, "outputs": outputs, "call": call}
    return graph | {
        "tensors": [
            tensor for name, tensor in tensors.items() if name not in made or name in wanted
        ]
        + [tensors[name] | {"name": f"{name}.in", "kind": "value"} for name in inputs + made],
        "ops": [*graph["ops"][:first], caller, *later],
        "regions": regions,
    }


def block_model(batch, length, width, heads) -> bytes:
    nodes, constants = [], []

    def constant(name, array):
        constants.append(numpy_helper.from_array(array, name))
        return name

    def weight(name, *shape):
        return constant(name, np.zeros(shape, np.float32))

    def node(kind, name, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    by_head = constant("by_head", np.array([0, 0, heads, width // heads]))
    flat = constant("flat", np.array([0, 0, width]))
    even = node("LayerNormalization", "norm", "x", weight("gain", width))

    def project(c, order):
        whole = node("MatMul", c, even, weight(f"w{c}", width, width))
        return node("Transpose", f"{c}t", node("Reshape", f"{c}h", whole, by_head), perm=order)

    scores = node("MatMul", "scores", project("q", [0, 2, 1, 3]), project("k", [0, 2, 3, 1]))
    mixed = node("MatMul", "mixed", node("Softmax", "shares", scores), project("v", [0, 2, 1, 3]))
    joined = node("Reshape", "joined", node("Transpose", "back", mixed, perm=[0, 2, 1, 3]), flat)
    middle = node("Add", "middle", node("MatMul", "out", joined, weight("wout", width, width)), "x")
    even = node("LayerNormalization", "renorm", middle, weight("regain", width))
    bent = node("Relu", "bent", node("MatMul", "up", even, weight("wup", width, 4 * width)))
    node("Add", "y", node("MatMul", "down", bent, weight("wdown", 4 * width, width)), middle)
    x, y = (
        helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [batch, length, width])
        for n in "xy"
    )
    graph = helper.make_graph(nodes, "block", [x], [y], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
