"""Sizes that depend on data hold for all data, against real runs of ONNX Runtime."""

import math
import os
import random

from onnx_arena import prove
from onnx_bounds import Program
from onnx_nodes import Sketch, fed, holds, inferred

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
