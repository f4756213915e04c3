"""The sharing that Snugfit states for a model whose tensors have no names."""

from dataclasses import dataclass

from command import read_json, snugfit, write


@dataclass(frozen=True)
class Fact:
    kind: str
    output: int
    input: int
    distance: int  # How far above the input the output lies, at the tightest.


def graph_of(model: bytes, family="reference"):
    """With no family, the facts are those that hold for all."""
    named = ["--kernels", family] if family else []
    snugfit("convert", write("model.tflite", model), "-o", "graph.json", *named)
    return read_json("graph.json")


def facts_of(graph, op) -> list[Fact]:
    sizes = {tensor["name"]: tensor["bytes"] for tensor in graph["tensors"]}
    stated = [
        *(("view", *pair, 0) for pair in op.get("views", [])),
        *(("overwrite", *pair, 0) for pair in op.get("inplace", [])),
        *((s["kind"], s["output"], s["input"], s["bytes"]) for s in op.get("sharing", [])),
    ]
    return [
        Fact(
            kind,
            int(output.removeprefix("tensor_")),
            int(source.removeprefix("tensor_")),
            distance if kind == "view" and sizes[output] <= sizes[source] else -distance,
        )
        for kind, output, source, distance in stated
    ]
