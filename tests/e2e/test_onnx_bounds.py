"""Sizes that depend on data hold for all data, against real runs of ONNX Runtime."""

import copy
import math
import os
import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from onnx_arena import prove
from onnx_bounds import Program
from onnx_networks import typed
from onnx_nodes import Sketch, fed, holds, inferred, node_tests, recorded, store_inputs

ROUNDS = int(os.environ.get("SNUGFIT_ROUNDS", "60"))


def test_random_programs_stay_within_their_bounds_and_run_in_their_arenas():
    compared = 0
    for seed in range(2 * ROUNDS):
        program = Program(seed, 1 + seed % 4)
        found = inferred(program.sketch.model())
        runs = [] if "--shape" in str(found) else list(program.runs())
        if not runs:
            continue
        assert not isinstance(found, str), (seed, found)
        compared += 1
        for _, results in runs:
            for name, array in results.items():
                if not isinstance(array, list) and array.size:
                    assert holds(found[name], (array.dtype.name, array.shape)), (seed, name)
        # Loops can multiply a bound until it is too large to allocate.
        if all(math.prod(shape or []) < 2**20 for _, shape in found.values()):
            chosen = random.Random(seed).choices(runs, k=2)
            prove(program.model_with_last_outputs(), [feeds for feeds, _ in chosen])
    assert compared > 1.5 * ROUNDS


def add_complements(folder, graph):
    """Tensors that grow as an output's axes shrink, so that lower bounds show too."""
    graph.initializer.append(numpy_helper.from_array(np.array([5000]), "far"))
    for index, output in enumerate(list(graph.output)):
        for axis in range(len(recorded(folder, "output", index).dims)):
            length, rest, pad = (f"{role} {index} {axis}" for role in ("length", "rest", "pad"))
            graph.node.extend(
                [
                    helper.make_node("Shape", [output.name], [length], start=axis, end=axis + 1),
                    helper.make_node("Sub", ["far", length], [rest]),
                    helper.make_node("ConstantOfShape", [rest], [pad]),
                ]
            )
            graph.output.add(name=pad)


def compressed(model, axis, length):
    model = copy.deepcopy(model)
    graph, name = model.graph, model.graph.input[0].name
    graph.input[0].name = "whole"
    graph.input.append(typed("keep", TensorProto.BOOL, [length]))
    graph.node.append(helper.make_node("Compress", ["whole", "keep"], [name], axis=axis))
    return model


def test_each_operator_s_bounds_hold_the_shapes_that_shorter_inputs_give():
    seen, chance, compared = set(), random.Random(0), 0
    for folder, model in node_tests():
        graph = model.graph
        if len(graph.node) > 1 or not graph.input or graph.node[0].op_type in seen:
            continue
        seen.add(graph.node[0].op_type)
        store_inputs(folder, model, 16, first=1)
        add_complements(folder, graph)
        dims = graph.input[0].type.tensor_type.shape.dim
        if not dims:
            continue
        axis = chance.randrange(len(dims))
        most = dims[axis].dim_value
        bounds = inferred(compressed(model, axis, most))
        for length in {1, most // 2, most}:
            dims[axis].dim_value = length
            if isinstance(found := inferred(model), str):
                continue
            compared += 1
            assert not isinstance(bounds, str), (folder.name, bounds)
            assert all(holds(bounds[o.name], found[o.name]) for o in graph.output), folder.name
    assert compared > 300


def kept_rows(sketch):
    rows = sketch.add("Compress", fed(100, 4), fed(100, dtype=bool), axis=0)
    return rows, sketch.add("Shape", rows, end=1)


def test_lengths_that_move_together_cancel():
    sketch = Sketch()
    add, (rows, count) = sketch.add, kept_rows(sketch)
    same = add("Reshape", rows, add("Concat", count, [-1], axis=0))
    first = add("Squeeze", count, [0])
    three = add("Range", first, add("Add", first, 3), 1)
    found = inferred(sketch.model())
    assert (found[same][1], found[three][1]) == ([100, 4], [3])


def test_a_length_without_a_bound_is_asked_for():
    sketch = Sketch()
    _, count = kept_rows(sketch)
    real = sketch.add("Exp", sketch.add("Cast", count, to=1))
    name = sketch.add("ConstantOfShape", sketch.add("Cast", real, to=7))
    assert f"--shape {name}=" in inferred(sketch.model())


def test_a_given_shape_is_only_an_upper_bound():
    sketch = Sketch()
    rows, count = kept_rows(sketch)
    pad = sketch.add("ConstantOfShape", sketch.add("Sub", [100], count))
    found = inferred(sketch.model(), "--shape", f"{rows}=30x4")
    assert (found[rows][1], found[pad][1]) == ([30, 4], [100])
