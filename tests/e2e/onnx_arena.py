"""Runs the plan of an ONNX model node by node in one arena, with ONNX Runtime's kernels.

Only shapes are kept outside the arena. Dead bytes are poisoned before each step, and a view that is
in place is never written.
"""

import re
from functools import cache

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

from command import plan_of, read_json, snugfit, write

POISON = 0xFF  # NaN as a float.

# The operators whose kernels can finish an element or a row before they go on to the next.
ON_ANY_INPUT = re.compile(
    "Add|Sub|Mul|Div|Pow|Max|Min|Sum|Mean|Where|And|Or|Equal|Less|Greater|Mod"
)
ON_FIRST_INPUT = re.compile(
    "Abs|Neg|Not|Relu|PRelu|LeakyRelu|Tanh|Sigmoid|Sqrt|Exp|Log|Erf|Clip|Cast|Softmax|ScatterND"
    "|Gelu|Sin|Cos|Reciprocal|Trilu|Floor|Ceil|Round|Sign"
    "|(Batch|Layer|Instance)Normalization"
)


def session_of(model: bytes):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.execution_order = ort.ExecutionOrder.PRIORITY_BASED
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.disable_prepacking", "1")  # For the same bits.
    return ort.InferenceSession(model, options)


def plain_run(model, feeds):
    return session_of(model.SerializeToString()).run(None, feeds)


cached_session = cache(session_of)


def parts_of(value):
    return value if isinstance(value, list) else [value]


def bytes_of(value):
    return np.frombuffer(b"".join(part.tobytes() for part in parts_of(value)), np.uint8)


def assert_same(outputs, expected):
    for got, wanted in zip(outputs, expected, strict=True):
        for a, b in zip(parts_of(got), parts_of(wanted), strict=True):
            if a.size or b.size:
                np.testing.assert_array_equal(a, b, strict=True)


def declare(name, value):
    if isinstance(value, list):
        return helper.make_tensor_sequence_value_info(name, onnx.TensorProto.FLOAT, None)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), None)


def names_read_by(node):
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from names_read_by(inner)


def setting(node, name, index=None):
    found = [helper.get_attribute_value(a) for a in node.attribute if a.name == name]
    return found[0] if index is None else found[0][index] if found else 0


class Scope:
    """One body's names. It knows the constants, and of other tensors only the planned shapes."""

    def __init__(self, run, region, body, outer=None, call=None):
        self.run, self.region, self.body, self.outer, self.call = run, region, body, outer, call
        self.is_function = isinstance(body, onnx.FunctionProto)
        self.known = {t.name: numpy_helper.to_array(t) for t in getattr(body, "initializer", [])}
        self.makers, self.planned = {}, {}
        ops = run.ops_of(region)
        ops = ops[1:] if ops and run.ops[ops[0]]["type"] == "turn" else ops
        self.nodes = dict(zip(ops, body.node, strict=False))
        for number, node in self.nodes.items():
            self.makers |= dict.fromkeys(node.output, node)
            self.planned |= zip(node.output, run.ops[number]["outputs"], strict=True)

    def find(self, name):
        if name in self.known:
            return self.known[name]
        if name in self.planned:
            tensor = self.run.tensors[self.planned[name]]
            if tensor.get("kind") != "constant":
                return np.zeros(tensor.get("shape", []), tensor["type"])
            node = self.makers[name]
            feeds = {n: v for n in names_read_by(node) if n and (v := self.find(n)) is not None}
            self.known[name] = self.evaluate(node, feeds)[name]
            return self.known[name]
        if self.is_function:
            name = dict(zip(self.body.input, self.call.input, strict=False)).get(name)
        return self.outer.find(name) if self.outer and name else None

    def evaluate(self, node, feeds):
        node = onnx.NodeProto.FromString(node.SerializeToString())
        for attribute in node.attribute:
            if attribute.ref_attr_name:
                name = attribute.name
                (given,) = (a for a in self.call.attribute if a.name == attribute.ref_attr_name)
                attribute.CopyFrom(given)
                attribute.name = name
        names = [name for name in node.output if name]
        graph = helper.make_graph(
            [node],
            "node",
            [declare(*feed) for feed in feeds.items()],
            [onnx.ValueInfoProto(name=name) for name in names],
        )
        whole = self.run.model
        has_calls = node.domain or any(a.HasField("g") for a in node.attribute)
        model = helper.make_model(
            graph,
            ir_version=8,
            opset_imports=whole.opset_import,
            functions=whole.functions if has_calls else [],
        )
        results = cached_session(model.SerializeToString()).run(None, feeds)
        return dict(zip(names, results, strict=True))


class Run:
    def __init__(self, model, graph, plan):
        self.model, self.plan, self.buffers = model, plan, plan["buffers"]
        self.regions = [graph, *graph.get("regions", [])]
        self.ops = [op for region in self.regions for op in region["ops"]]
        self.tensors = {tensor["name"]: tensor for tensor in graph["tensors"]}
        self.functions = {(f.domain, f.name): f for f in model.functions}
        self.arena = np.full(plan["memories"][0]["size"], POISON, np.uint8)
        self.layouts = {}  # Shapes and types, with no elements.
        self.clock = self.shared = 0
        self.number(plan["steps"])

    def number(self, steps):
        for step in steps:
            step["time"], self.clock = self.clock, self.clock + 1
            for inner in step.get("regions", []):
                self.number(inner)

    def ops_of(self, region):
        first = sum(len(earlier["ops"]) for earlier in self.regions[:region])
        return range(first, first + len(self.regions[region]["ops"]))

    def room(self, buffer):
        if buffer is None:
            return self.arena[:0]
        return self.arena[self.buffers[buffer]["offset"] :][: self.buffers[buffer]["size"]]

    def load(self, tensor, buffer):
        """Views of the arena."""
        parts, room = [], self.room(buffer)
        for like in parts_of(self.layouts[tensor]):
            parts.append(room[: like.nbytes].view(like.dtype).reshape(like.shape))
            room = room[like.nbytes :]
        return parts if isinstance(self.layouts[tensor], list) else parts[0]

    def store(self, tensor, buffer, value, spared=()):
        data, room = bytes_of(value), self.room(buffer)
        assert data.size <= room.size, f"{tensor} is too small"
        is_written = np.ones(data.size, bool)
        for part in spared:
            is_written[part] = False
        np.copyto(room[: data.size], data, where=is_written)
        likes = [np.broadcast_to(np.zeros((), p.dtype), p.shape) for p in parts_of(value)]
        self.layouts[tensor] = likes if isinstance(value, list) else likes[0]

    def poison(self, step):
        is_dead = np.ones(self.arena.size, bool)
        for number, buffer in enumerate(self.buffers):
            if buffer["lower"] <= step["time"] < buffer["upper"] and number not in step["writes"]:
                is_dead[buffer["offset"] :][: buffer["size"]] = False
        self.arena[is_dead] = POISON

    def operand(self, step, index, scope=None, name=None):
        tensor = self.ops[step["op"]]["inputs"][index]
        if not tensor:
            return None
        if self.tensors[tensor].get("kind") == "constant":
            return scope.find(name)
        return self.load(tensor, step["reads"][index])

    def give(self, step, index, value, spared=()):
        self.store(self.ops[step["op"]]["outputs"][index], step["writes"][index], value, spared)

    def views_in_place(self, step, index):
        op = self.ops[step["op"]]
        views = [(*pair, 0) for pair in op.get("views", [])] + [
            (s["output"], s["input"], s["bytes"])
            for s in op.get("sharing", [])
            if s["kind"] == "view"
        ]
        for output, source, at in views:
            if output == op["outputs"][index]:
                made = self.buffers[step["writes"][index]]
                read = self.buffers[step["reads"][op["inputs"].index(source)]]
                if made["size"] <= read["size"] and made["offset"] == read["offset"] + at:
                    yield slice(None)
                elif made["size"] > read["size"] and read["offset"] == made["offset"] + at:
                    yield slice(at, at + read["size"])

    def run_node(self, step, scope, node):
        operands = [self.operand(step, i, scope, name) for i, name in enumerate(node.input)]
        before = [None if value is None else bytes_of(value) for value in operands]
        feeds = {n: value for n, value in zip(node.input, operands, strict=True) if n}
        results = scope.evaluate(node, feeds)
        results = {
            name: [p.copy() for p in value] if isinstance(value, list) else value.copy()
            for name, value in results.items()
        }
        for index, name in enumerate(node.output):
            if name:
                spared = list(self.views_in_place(step, index))
                self.shared += len(spared)
                self.give(step, index, results[name], spared)
        for index, value in enumerate(operands):
            if value is not None and not np.array_equal(bytes_of(value), before[index]):
                self.shared += 1
                self.assert_may_overwrite(step, node, index, value, results[node.output[0]])

    def assert_may_overwrite(self, step, node, index, value, result):
        is_late = index > 1 and node.op_type != "Where"
        kinds = ON_ANY_INPUT.fullmatch(node.op_type) and not is_late
        assert kinds or (index == 0 and ON_FIRST_INPUT.fullmatch(node.op_type)), node
        assert (value.size, value.nbytes) == (result.size, result.nbytes), node
        assert value.ctypes.data == self.room(step["writes"][0]).ctypes.data, node

    def enter(self, step, which, runner):
        """No bytes move into a region or out of it."""
        op = self.ops[step["op"]]
        region = op["call"]["regions"][which] + 1
        arguments = op["inputs"][op["call"]["kind"] == "branch" :]
        self.rename(arguments, self.regions[region]["inputs"])
        runner(region, step["regions"][which])
        self.rename(self.regions[region]["outputs"], op["outputs"])

    def rename(self, old, new):
        self.layouts |= {b: self.layouts[a] for a, b in zip(old, new, strict=True) if a and b}

    def run_call(self, step, scope, node):
        call, which = self.ops[step["op"]]["call"], 0
        if node.op_type in ("Loop", "Scan"):
            return self.enter(step, 0, Loop(self, scope, node).run)
        if node.op_type == "If":
            if call["kind"] == "branch":
                which = int(not self.operand(step, 0, scope, node.input[0]))
            name = self.regions[call["regions"][which] + 1]["name"]
            (body,) = (a.g for a in node.attribute if a.g.name == name)
        else:
            body = self.functions[node.domain, node.op_type]
        self.enter(step, which, lambda r, s: self.run_steps(s, Scope(self, r, body, scope, node)))

    def run_steps(self, steps, scope, loop=None):
        for step in steps:
            self.poison(step)
            op, node = self.ops[step["op"]], scope.nodes.get(step["op"])
            if node:
                (self.run_call if "call" in op else self.run_node)(step, scope, node)
            elif op["type"] == "copy":
                names = [getattr(output, "name", output) for output in scope.body.output]
                results = dict(zip(self.regions[scope.region]["outputs"], names, strict=False))
                self.give(step, 0, self.operand(step, 0, scope, results.get(op["outputs"][0])))
            else:
                {"turn": loop.turn, "next": loop.next}[op["type"]](step, scope)

    def outputs(self, feeds):
        main, graph = self.regions[0], self.model.graph
        scope = Scope(self, 0, graph)
        scope.planned |= {name: name for name in feeds}
        for name, buffer in zip(main["inputs"], self.plan["inputs"], strict=True):
            self.store(name, buffer, feeds[name])
        self.run_steps(self.plan["steps"], scope)
        buffers = {self.buffers[buffer]["name"]: buffer for buffer in self.plan["outputs"]}
        return [
            self.load(name, buffers.get(name)) if name in self.layouts else scope.find(name)
            for name in (output.name for output in graph.output)
        ]


class Loop:
    """The operators that a Loop or a Scan implies. The counter holds the turn and the end."""

    def __init__(self, run, caller, node):
        self.host, self.caller, self.node, self.body = run, caller, node, setting(node, "body")
        self.is_scan = node.op_type == "Scan"
        self.first = 0 if self.is_scan else 2
        self.scanned = node.input[-setting(node, "num_scan_inputs") :] if self.is_scan else []
        self.carried = len(node.input) - self.first - len(self.scanned)
        self.gathered = [k for k, name in enumerate(node.output[self.carried :]) if name]

    def start(self, step):
        run, names = self.host, self.node.input[: self.first + self.carried]
        given = [run.operand(step, i, self.caller, name) for i, name in enumerate(names)]
        if self.is_scan:
            end = self.caller.find(self.scanned[0]).shape[setting(self.node, "scan_input_axes", 0)]
        else:
            end = 2**62 if given[0] is None else given[0].item()
            end *= given[1] is None or given[1].item()
        run.give(step, 0, np.array([0, end], np.int64))
        for k in range(self.carried):
            run.give(step, 1 + k, given[self.first + k])
        for k in range(1 + self.carried, len(step["writes"])):
            run.give(step, k, np.zeros(0, np.float32))

    def run(self, _, steps):
        run, (start, loop) = self.host, steps
        op = run.ops[loop["op"]]
        run.poison(start)
        self.start(start)
        run.poison(loop)
        region = op["call"]["regions"][1] + 1
        inputs, outputs = run.regions[region]["inputs"], run.regions[region]["outputs"]
        scope = Scope(run, region, self.body, self.caller)
        names = [value.name for value in self.body.input]
        turn = run.ops[run.ops_of(region)[0]]["outputs"]
        scope.planned |= zip(names[self.first :], inputs[1 : 1 + self.carried], strict=False)
        scope.planned |= zip(names[self.carried :] if self.is_scan else names, turn, strict=False)
        if not self.is_scan:
            scope.known[names[1]] = np.array(True)
        run.rename(op["inputs"], inputs)
        while np.less(*run.load(inputs[0], loop["region_inputs"][1][0])):
            run.run_steps(loop["regions"][1], scope, self)
            run.rename(outputs, inputs)
        run.rename(inputs, op["outputs"])

    def turn(self, step, _):
        now, end = self.host.operand(step, 0)
        if not self.is_scan:
            self.host.give(step, 0, np.array(now))
        for k, name in enumerate(self.scanned):
            at = end - 1 - now if setting(self.node, "scan_input_directions", k) else now
            whole = self.host.operand(step, 1 + k, self.caller, name)
            self.host.give(step, k, whole.take(at, setting(self.node, "scan_input_axes", k)))

    def next(self, step, scope):
        """Each output is written before the next one's input is read."""
        run, names = self.host, [value.name for value in self.body.output]
        condition, names = (None, names) if self.is_scan else (names[0], names[1:])
        now, end = run.operand(step, 0)
        for k in range(self.carried):
            run.give(step, 1 + k, run.operand(step, 1 + k, scope, names[k]))
        rest = len(step["writes"])
        for index, k in enumerate(self.gathered, 1 + self.carried):
            part = run.operand(step, rest + (not self.is_scan) + k, scope, names[self.carried + k])
            axis = setting(self.node, "scan_output_axes", k)
            parts = [run.operand(step, index)] * bool(now) + [np.expand_dims(part, axis)]
            run.give(step, index, np.concatenate(parts, axis))
        goes_on = self.is_scan or run.operand(step, rest, scope, condition)
        run.give(step, 0, np.array([now + 1, end if goes_on else 0], np.int64))


def planned(model, *bindings):
    source = write("model.onnx", model.SerializeToString())
    snugfit("convert", source, "-o", "graph.json", *bindings)
    return read_json("graph.json"), plan_of(source, "--effort=2", *bindings)


def prove(model, runs, *bindings):
    graph, plan = planned(model, *bindings)
    for feeds in runs:
        run = Run(model, graph, plan)
        assert_same(run.outputs(feeds), plain_run(model, feeds))
    return run
