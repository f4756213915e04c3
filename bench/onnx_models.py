"""Compares each ONNX model's sizes and memory with those of real runs on ONNX Runtime.

Absent weights are filled with a small number, and inputs with random numbers or ones.
"""

import argparse
import csv
import json
import math
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

from measure import BUILT, launch, print_header, print_row

Feeds = dict[str, Any]
Tensors = dict[str, dict[str, Any]]
SIZES = ["equal", "bounded", "too small"]
ORDERS = ["ORT's order", "file order", "new order"]
UNOPTIMISED = ort.GraphOptimizationLevel.ORT_DISABLE_ALL


def with_weights(path: Path) -> onnx.ModelProto:
    """Weights that are absent, or that a ConstantOfShape stands for, become initializers."""
    model = onnx.load(path, load_external_data=False)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for tensor in stored.values():
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            filling = np.full(tensor.dims, 0.01, helper.tensor_dtype_to_np_dtype(tensor.data_type))
            tensor.CopyFrom(numpy_helper.from_array(filling, tensor.name))
    for node in list(model.graph.node):
        if node.op_type == "ConstantOfShape" and node.input[0] in stored and node.attribute:
            shape, value = map(numpy_helper.to_array, (stored[node.input[0]], node.attribute[0].t))
            filling = np.full(shape, value.item(), value.dtype)
            model.graph.initializer.append(numpy_helper.from_array(filling, node.output[0]))
            model.graph.node.remove(node)
    model.ir_version = max(model.ir_version, 4)  # Before it, initializers must be inputs too.
    return model


def feeds_for(tensors: Tensors) -> Feeds:
    random = np.random.default_rng(0)
    return {
        name: np.array(random.uniform(0.9, 1, tensor.get("shape", ())), tensor["type"])
        if "float" in tensor["type"]
        else np.ones(tensor.get("shape", ()), tensor["type"])
        for name, tensor in tensors.items()
        if tensor.get("kind") == "input"
    }


def plain_options(level: Any = UNOPTIMISED) -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.disable_prepacking", "1")
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    return options


def compare_sizes(path: Path, tensors: Tensors) -> list[int]:
    """Counts the main graph's tensors for each of SIZES."""
    model = with_weights(path)
    names = [name for node in model.graph.node for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = ort.InferenceSession(model.SerializeToString(), plain_options())
    spare = [
        tensors[name]["bytes"] - (sum(p.nbytes for p in v) if isinstance(v, list) else v.nbytes)
        for name, v in zip(names, session.run(names, feeds_for(tensors)), strict=True)
    ]
    return [spare.count(0), sum(n > 0 for n in spare), sum(n < 0 for n in spare)]


def runtime_bytes(
    path: Path, feeds: Feeds, keeps_order: bool, folder: Path, level: Any = UNOPTIMISED
) -> int:
    """The most that a second run holds between nodes: its one block, and the outputs."""
    options = plain_options(level)
    options.enable_profiling = True
    options.profile_file_prefix = str(folder / "profile")
    if keeps_order:
        options.execution_order = ort.ExecutionOrder.PRIORITY_BASED
    session = ort.InferenceSession(with_weights(path).SerializeToString(), options)
    for _ in range(2):
        session.run(None, feeds)
    events = json.loads(Path(session.end_profiling()).read_text())
    second = [event["name"] for event in events].index("model_run")
    return max(int(e["args"].get("mem_bytes_requested_in_use", 0)) for e in events[second:])


def tensors_of(program: Path, path: Path, bindings: Sequence[str], folder: Path) -> Tensors:
    graph = folder / "graph.json"
    subprocess.run([program, "convert", path, "-o", graph, "--quiet", *bindings], check=True)
    return {tensor["name"]: tensor for tensor in json.loads(graph.read_text())["tensors"]}


def models_in(path: Path, bindings: list[str]) -> Iterator[tuple[Path, list[str]]]:
    if not path.is_dir():
        yield path, bindings
        return
    with (path / "onnx" / "baselines.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            yield path / "onnx" / row["file"], [f"--dim={d}" for d in row["dims"].split(",") if d]


def measure(program: Path, path: Path, bindings: list[str], folder: Path) -> list[float]:
    tensors = tensors_of(program, path, bindings, folder)
    plan, ordered, log = folder / "plan.json", folder / "ordered.onnx", folder / "log"
    result, status = launch([program, "plan", path, "-o", plan, "-o", ordered, *bindings], log, 600)
    if status:
        raise RuntimeError(log.read_text())
    runs = [(path, False), (path, True), (ordered, True)]
    return [
        *compare_sizes(path, tensors),
        round(result.cpu, 2),
        json.loads(plan.read_text())["memories"][0]["size"],
        *(runtime_bytes(model, feeds_for(tensors), keeps, folder) for model, keeps in runs),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="--dim=NAME=N and --shape=TENSOR=AxB go on to the command."
    )
    parser.add_argument(
        "paths", type=Path, nargs="+", help="models, or a folder with onnx/baselines.tsv"
    )
    parser.add_argument("--snugfit", type=Path, default=BUILT, help="the command to measure")
    arguments, bindings = parser.parse_known_args()
    print_header("Tensors and bytes", ["model", *SIZES, "CPU seconds", "Snugfit", *ORDERS])
    rows = []
    for given in arguments.paths:
        for path, bound in models_in(given, bindings):
            with tempfile.TemporaryDirectory() as folder:
                rows.append(measure(arguments.snugfit, path, bound, Path(folder)))
            print_row([path.stem, *(f"{cell:,}" for cell in rows[-1])])
    for back, name in ((-3, ORDERS[0]), (-2, ORDERS[1])):
        mean = math.prod(row[-1] / row[back] for row in rows) ** (1 / len(rows))
        print(f"\nThe new order needs {mean:.1%} of {name} (geometric mean).")
    if any(row[SIZES.index("too small")] for row in rows):
        raise SystemExit("Some tensors are too small.")


if __name__ == "__main__":
    main()
