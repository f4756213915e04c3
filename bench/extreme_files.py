"""Spells a program in each input format. A format that cannot hold it gives None."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from extreme_shapes import Node, Program

ROW_BYTES = 64


def shape_of(node: Node) -> list[int]:
    return [1, node.rows, 4, 4]


def names_of(nodes: list[Node]) -> list[str]:
    return [node.name for node in nodes]


def sharing_of(node: Node) -> list[dict[str, Any]]:
    def way(kind: str, source: Node, row: int = 0) -> dict[str, Any]:
        return {"kind": kind, "output": node.name, "input": source.name, "bytes": row * ROW_BYTES}

    if node.kind in ("view", "slice"):
        return [way("view", node.inputs[0], node.first_row)]
    if node.kind in ("tanh", "add"):
        return [way("overwrite", source) for source in node.inputs]
    ways, row = [], 0
    for part in node.inputs if node.kind == "join" else []:
        ways.append(way("view", part, row))
        row += part.rows
    return ways


def graph_of(program: Program) -> dict[str, Any]:
    kinds = {"tanh": "activation", "view": "reshape", "add": "multiply", "sum": "add"}
    tensors, ops, regions = [], [], []  # type: list[Any], list[Any], list[Any]
    for node in program.nodes:
        tensor = {"bytes": node.rows * ROW_BYTES, "type": "float32", "shape": shape_of(node)}
        tensors.append({"name": node.name, **tensor})
        op = {"inputs": names_of(node.inputs), "outputs": [node.name], "flops": 16 * node.rows}
        if node.kind == "call":
            ends = {"inputs": [f"{node.name}.x"], "outputs": [f"{node.name}.y"]}
            tensors += [{"name": name, **tensor} for (name,) in ends.values()]
            regions.append({"name": node.name, **ends, "ops": [ends]})
            ops.append({**op, "call": {"kind": "call", "regions": [len(regions) - 1]}})
        elif node.kind != "input":
            ops.append({**op, "is": kinds.get(node.kind, "linear"), "sharing": sharing_of(node)})
    inputs = [node.name for node in program.nodes if node.kind == "input"]
    graph = {"format": 1, "tensors": tensors, "ops": ops, "regions": regions}
    return {**graph, "inputs": inputs, "outputs": names_of(program.outputs())}


def as_graph(program: Program) -> bytes:
    graph = graph_of(program)
    if program.donates:
        inputs = graph["tensors"][::2]
        graph["memories"] = [{"name": each["name"], "size": each["bytes"]} for each in inputs]
        for tensor in inputs:
            tensor.update(memory=tensor["name"], offset=0)
    return json.dumps(graph).encode()


def as_forward_graph(program: Program) -> bytes:
    """Each input becomes a layer with weights, so that gradients flow through everything."""
    graph = graph_of(program)
    floats = {"bytes": ROW_BYTES, "type": "float32", "shape": [1, 16]}
    layers = [
        {"is": "dense", "inputs": ["x", f"{name}.w"], "outputs": [name]} for name in graph["inputs"]
    ]
    graph["tensors"] += [{"name": f"{x}.w", "kind": "constant", **floats} for x in graph["inputs"]]
    graph["tensors"].append({"name": "x", **floats})
    return json.dumps({**graph, "inputs": ["x"], "ops": layers + graph["ops"]}).encode()


def as_hlo(program: Program) -> bytes:
    def typed(node: Node) -> str:
        return f"f32[1,{node.rows},4,4]"

    bodies, lines, parameters = [], [], 0
    for node in program.nodes:
        operands, rows = ", ".join(names_of(node.inputs)), node.first_row + node.rows
        text = {
            "input": f"parameter({parameters})",
            "view": f"bitcast({operands})",
            "sum": f'custom-call({operands}), custom_call_target="sum"',
            "join": f"concatenate({operands}), dimensions={{1}}",
            "slice": f"slice({operands}), slice={{[0:1], [{node.first_row}:{rows}], [0:4], [0:4]}}",
            "call": f"call({operands}), to_apply=of_{node.name}",
        }.get(node.kind, f"{node.kind}({operands})")
        lines.append(f"{node.name} = {typed(node)} {text}")
        parameters += node.kind == "input"
        if node.kind == "call":
            body = f"x = {typed(node)} parameter(0)\nROOT y = {typed(node)} tanh(x)"
            bodies.append(f"of_{node.name} {{\n{body}\n}}")
    ends = program.outputs()
    lines.append(f"ROOT all = ({', '.join(map(typed, ends))}) tuple({', '.join(names_of(ends))})")
    aliases = ", ".join(f"{{{i}}}: ({i}, {{}}, may-alias)" for i in range(parameters))
    title = "HloModule extreme" + f", input_output_alias={{ {aliases} }}" * program.donates
    return "\n".join([title, *bodies, "ENTRY main {", *lines, "}\n"]).encode()


def as_onnx(program: Program) -> bytes:
    from onnx import TensorProto, helper

    def described(nodes: list[Node]) -> list[Any]:
        return [
            helper.make_tensor_value_info(node.name, TensorProto.FLOAT, shape_of(node))
            for node in nodes
        ]

    types = {"view": "Identity", "join": "Concat"}
    versions = [helper.make_opsetid("", 9), helper.make_opsetid("local", 1)]
    nodes, functions = [], []
    for node in program.nodes:
        ends = names_of(node.inputs), [node.name]
        if node.kind == "call":
            body = [helper.make_node("Tanh", ["x"], ["y"])]
            functions.append(helper.make_function("local", node.name, ["x"], ["y"], body, versions))
            nodes.append(helper.make_node(node.name, *ends, domain="local"))
        elif node.kind != "input":
            rows = {"axes": [1], "starts": [node.first_row], "ends": [node.first_row + node.rows]}
            settings: Any = {"join": {"axis": 1}, "slice": rows}.get(node.kind, {})
            nodes.append(
                helper.make_node(types.get(node.kind, node.kind.title()), *ends, **settings)
            )
    inputs = [node for node in program.nodes if node.kind == "input"]
    graph = helper.make_graph(nodes, "extreme", described(inputs), described(program.outputs()))
    model = helper.make_model(graph, opset_imports=versions, functions=functions)
    return bytes(model.SerializeToString())


def as_tflite(program: Program) -> bytes:
    sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
    from tflite_builder import Model, Subgraph, options

    types = {"view": "RESHAPE", "sum": "ADD_N", "join": "CONCATENATION", "call": "IF"}
    model = Model()
    main, tensors = model.main, {}
    truth, one_row = main.constant([True], "bool"), main.constant([1, 1, 4, 4], "int32")
    for node in program.nodes:
        made = tensors[node.name] = main.tensor(shape_of(node), name=node.name)
        operands = [tensors[name] for name in names_of(node.inputs)]
        settings = options("Concatenation", axis=1) if node.kind == "join" else None
        if node.kind == "slice":
            operands += [main.constant([0, node.first_row, 0, 0], "int32"), one_row]
        if node.kind == "call":
            body = Subgraph(model, node.name)
            body.output(body.apply("TANH", [body.input(body.like(made))], body.like(made)))
            settings = options("If", thenSubgraphIndex=body.index, elseSubgraphIndex=body.index)
            operands.insert(0, truth)
        if node.kind == "input":
            main.input(made)
        else:
            main.op(types.get(node.kind, node.kind.upper()), operands, [made], settings)
    main.output(*(tensors[name] for name in names_of(program.outputs())))
    return model.to_bytes()


def as_ini(program: Program) -> bytes | None:
    layers = {
        "tanh": "activation\nactivation = tanh",
        "view": "identity",
        "add": "addition",
        "sum": "addition",
        "join": "concat\naxis = 1",
    }
    lines = ["[Model]\nbatch_size = 1"]
    for node in program.nodes:
        if node.kind == "input":
            layer = f"input\ninput_shape = {node.rows}:4:4"
        elif node.kind in layers:
            layer = f"{layers[node.kind]}\ninput_layers = {', '.join(names_of(node.inputs))}"
        else:
            return None
        lines.append(f"[{node.name}]\ntype = {layer}")
    return "\n".join(lines).encode()


def last_readings(program: Program) -> dict[str, int]:
    last = {node.name: len(program.nodes) - 1 for node in program.nodes}
    for time, node in enumerate(program.nodes):
        last.update(dict.fromkeys(names_of(node.inputs), time))
    return last


def as_csv(program: Program) -> bytes:
    last = last_readings(program)
    rows = [
        f"{node.name},{time},{last[node.name] + 1},{node.rows * ROW_BYTES}\n"
        for time, node in enumerate(program.nodes)
    ]
    return "".join(["id,lower,upper,size\n", *rows]).encode()


def as_trace(program: Program) -> bytes:
    last, events = last_readings(program), []
    for time, node in enumerate(program.nodes):
        events.append((time, f"alloc,{node.name},{node.rows * ROW_BYTES},\n"))
        if node.kind == "view":
            events[-1] = (time, f"share,{node.name},,{node.inputs[0].name}\n")
        events.append((last[node.name], f"free,{node.name},,\n"))
    return "".join(
        ["event,id,size,with\n", *(line for _, line in sorted(events, key=turn))]
    ).encode()


def turn(event: tuple[int, str]) -> tuple[int, bool]:
    return event[0], event[1].startswith("free")


FORMATS: dict[str, Callable[[Program], bytes | None]] = {
    "json": as_graph,
    "forward": as_forward_graph,
    "hlo": as_hlo,
    "onnx": as_onnx,
    "tflite": as_tflite,
    "ini": as_ini,
    "csv": as_csv,
    "trace": as_trace,
}
