"""Runs a sharded training step on NumPy devices, each in its own arena."""

import numpy as np

import forward_graphs as maths
from mesh_run import convert, shard_of, ways_of
from training_run import POISON, Run

# The types that are missing take their axes from their kinds.
AXES = {
    "dense": "mk,kn,+n->mn;0;1",
    "taps": "m_,_,+_->m_;0;1",
    "lookup": "_n,m_->mn;0",
    "batch_norm": "mn,n,n,n,n->mn",
    "layer_norm": "m_,_,_->m_",
    "softmax": "m_->m_",
    "dropout": "mn->mn",
    "max_pool": "mn->mn",
    "average_pool": "mn->mn;0",
    "transpose": "kn->nk;0",
    "halves": "m_->m_,m_;0",
    "twins": "mn->mn,mn;0",
    "concatenate": "m_,m_->m_;0+1",
}


def with_axes(graph):
    """As from ONNX, a batch of one has no label."""
    for op in graph.ops:
        if not (axes := AXES.get(op["type"])):
            continue
        axes = axes if len(op["inputs"]) > 2 else axes.replace(",+n", "")
        if "activation" in op:
            axes = axes.split(";")[0].replace("k", "_").replace("+", "")
        op["axes"] = axes.replace("m", "_") if graph.batch == 1 else axes
    return graph


class Kernels(Run):
    """The step's operators, for whole operands or for shards."""

    def __init__(self, forward, step):
        super().__init__(forward, step, {"memories": [], "buffers": []})
        self.named = {op["name"]: op for op in step["ops"]}

    def run(self, name, operands, shapes):
        op = self.named[name]
        if op["type"] == "loss":  # A shard is still divided by the size of the whole.
            error, size = operands[0] - operands[1], np.prod(self.tensors[op["inputs"][0]]["shape"])
            results = [(error**2).sum() / 2 / size, error / size]
        else:
            results = self.compute(op, operands)
        return [np.reshape(*pair) for pair in zip(results, shapes, strict=True)]

    def trace(self):
        """One unsharded turn. Yields each operator with its inputs and its outputs' shapes."""
        values = {name: first_value(tensor) for name, tensor in self.tensors.items()}
        for op in self.ops:
            operands = [values[name] for name in op["inputs"]]
            shapes = [self.tensors[name].get("shape", []) for name in op["outputs"]]
            yield op, operands, shapes
            values |= zip(op["outputs"], self.run(op["name"], operands, shapes), strict=True)


def first_value(tensor, turn=0):
    name, shape = tensor["name"], tensor.get("shape", [])
    if tensor.get("kind") != "weight":
        return maths.sample(name, shape, turn)
    return np.zeros(shape) if ":" in name else maths.first_weight(name, shape)


class MeshRun:
    def __init__(self, forward, step, sharding):
        self.kernels, self.sharding = Kernels(forward, step), sharding
        self.plan, self.mesh, self.layouts = (sharding[key] for key in ("plan", "mesh", "layouts"))
        self.tensors = {tensor["name"]: tensor for tensor in sharding["graph"]["tensors"]}
        self.conversions = {conversion["op"]: conversion for conversion in sharding["conversions"]}
        (arena,) = self.plan["memories"]
        self.arenas = {p: np.full(arena["size"], POISON, np.uint8) for p in np.ndindex(*self.mesh)}
        self.weights = {
            buffer["name"]: index
            for index, buffer in enumerate(self.plan["buffers"])
            if self.kernels.tensors.get(buffer["name"], {}).get("kind") == "weight"
        }
        self.fill(self.weights.values())

    def array(self, place, index):
        buffer = self.plan["buffers"][index]
        tensor = self.tensors[buffer["name"]]
        held = self.arenas[place][buffer["offset"] :][: buffer["size"]]
        return held.view(tensor.get("type", "int32")).reshape(tensor.get("shape", []))

    def fill(self, indices):
        for index in indices:
            name = self.plan["buffers"][index]["name"]
            whole = first_value(self.kernels.tensors[name], self.kernels.turn)
            for place in self.arenas:
                self.array(place, index)[...] = shard_of(
                    whole, self.layouts[name], self.mesh, place
                )

    def results_at(self, place, step):
        if conversion := self.conversions.get(step["op"]):
            axis = conversion["mesh_axis"]
            peers = [(*place[:axis], i, *place[axis + 1 :]) for i in range(self.mesh[axis])]
            parts = [self.array(peer, step["reads"][0]).copy() for peer in peers]
            return [convert(conversion, parts, place[axis])]
        op = self.sharding["graph"]["ops"][step["op"]]
        operands = [self.array(place, index).copy() for index in step["reads"]]
        ways = ways_of(self.layouts[op["outputs"][0]])
        if any(index for way, index in zip(ways, place, strict=True) if way == "P"):
            terms = self.kernels.named[op["name"]].get("axes", "").split("->")[0].split(",")
            operands = [
                0 * x if "+" in term else x for x, term in zip(operands, terms, strict=True)
            ]
        shapes = [self.array(place, index).shape for index in step["writes"]]
        return self.kernels.run(op["name"], operands, shapes)

    def train(self):
        self.fill(self.plan["inputs"])
        for step in self.plan["steps"]:
            results = {place: self.results_at(place, step) for place in self.arenas}
            for place, arrays in results.items():
                for index, result in zip(step["writes"], arrays, strict=True):
                    self.array(place, index)[...] = result
        self.kernels.turn += 1

    def assert_has(self, weights):
        for name, whole in weights.items():
            for place in self.arenas:
                wanted = shard_of(whole, self.layouts[name], self.mesh, place)
                found = self.array(place, self.weights[name])
                np.testing.assert_allclose(found, wanted, 1e-7, 1e-9, False, f"{name} on {place}")
