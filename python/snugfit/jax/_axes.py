"""How each primitive can be split, as a graph file's `axes` (docs/formats.md).

They only guide the choice: XLA makes any sharding give the right results.
"""

from __future__ import annotations

import math
import string
from collections.abc import Sequence
from typing import Any

LETTERS = string.ascii_lowercase
Shape = Sequence[int]
_REDUCTIONS = ("reduce_", "argmax", "argmin")


def axes_of(
    eqn: Any, inputs: Sequence[Shape], outputs: Sequence[Shape]
) -> tuple[list[str], list[str]]:
    """Letters for each input and each output."""
    name, options = eqn.primitive.name, eqn.params
    own = LETTERS[: len(outputs[0])] if outputs else ""
    if name == "dot_general":
        return _product(options["dimension_numbers"], inputs)
    if name == "conv_general_dilated":
        is_plain = options["feature_group_count"] == options["batch_group_count"] == 1
        pairs = zip(
            ("bi", "oi", "bo") if is_plain else ("__",) * 3,
            options["dimension_numbers"],
            strict=True,
        )
        left, right, result = (_placed(len(own), order, letters) for letters, order in pairs)
        return [left, right], [result]
    if name == "transpose":
        return [own], ["".join(own[axis] for axis in options["permutation"])]
    if name == "broadcast_in_dim":
        places = zip(options["broadcast_dimensions"], inputs[0], strict=True)
        return ["".join(own[axis] if size > 1 else "_" for axis, size in places)], [own]
    if name in ("reshape", "squeeze"):
        before, after = _starts(inputs[0]), _starts(outputs[0])
        shared = {
            start: LETTERS[n] for n, start in enumerate(s for s in before if s and s in after)
        }
        return ["".join(shared.get(s, "_") for s in before)], [
            "".join(shared.get(s, "_") for s in after)
        ]
    if name.startswith(_REDUCTIONS) and "axes" in options:
        kept = [axis for axis in range(len(inputs[0])) if axis not in options["axes"]]
        whole = LETTERS[: len(inputs[0])]
        result = "".join(whole[axis] for axis in kept)
        return [whole if name == "reduce_sum" else _placed(len(whole), kept, result)], [result]
    if name == "gather":
        table, indices, rows = _lookup(options["dimension_numbers"], inputs[0], outputs[0])
        return [table, indices], [rows]
    if name == "scatter-add":
        table, indices, rows = _lookup(options["dimension_numbers"], inputs[0], inputs[2])
        return ["+" + table, indices, rows], [table]
    return _elementwise(inputs, outputs, [options.get("axis"), options.get("dimension")])


def _placed(rank: int, axes: Sequence[int], letters: Sequence[str]) -> str:
    places = dict(zip(axes, letters, strict=False))
    return "".join(places.get(axis, "_") for axis in range(rank))


def _starts(shape: Shape) -> list[int]:
    """The elements before each dimension; 0 for one that is too short to split."""
    return [math.prod(shape[:axis]) * (size > 1) for axis, size in enumerate(shape)]


def _product(numbers: Any, inputs: Sequence[Shape]) -> tuple[list[str], list[str]]:
    (left_sums, right_sums), (left_batch, right_batch) = numbers
    left = LETTERS[: len(inputs[0])]
    right = list(LETTERS[len(left) :][: len(inputs[1])])
    for ours, theirs in zip([*left_sums, *left_batch], [*right_sums, *right_batch], strict=True):
        right[theirs] = left[ours]
    free = [letter for letter in [*left, *right] if (letter in left) != (letter in right)]
    return [left, "".join(right)], ["".join([*(left[axis] for axis in left_batch), *free])]


def _lookup(numbers: Any, table: Shape, rows: Shape) -> tuple[str, str, str]:
    """For a gather or a scatter, whose dimension numbers have their fields in the same order."""
    windows, collapsed, looked_up, table_batch = numbers[:4]
    own = LETTERS[: len(rows)]
    sliced = [axis for axis in range(len(table)) if axis not in [*collapsed, *table_batch]]
    whole = {
        a: own[b]
        for a, b in zip(sliced, windows, strict=True)
        if a not in looked_up and table[a] == rows[b]
    }
    batch = [axis for axis in range(len(rows)) if axis not in windows]
    whole |= {a: own[batch[b]] for a, b in zip(table_batch, numbers[4], strict=True)}
    kept = "".join(x if axis in batch or x in whole.values() else "_" for axis, x in enumerate(own))
    return (
        _placed(len(table), [*whole], [*whole.values()]),
        "".join(own[axis] for axis in batch) + "_",
        kept,
    )


def _elementwise(
    inputs: Sequence[Shape], outputs: Sequence[Shape], along: Sequence[Any]
) -> tuple[list[str], list[str]]:
    """Elementwise, except on axes in `along` and those whose size changes, as in a slice."""
    shapes = [shape for shape in [*inputs, *outputs] if shape]
    free = []
    if len({len(shape) for shape in shapes}) == 1:
        for axis in range(len(shapes[0])):
            sizes = {shape[axis] for shape in outputs if shape}
            sizes |= {shape[axis] for shape in inputs if shape and shape[axis] > 1}
            free += [axis] * (len(sizes) == 1 and axis not in along and all(outputs))

    def letters(shape: Shape) -> str:
        return "".join(LETTERS[a] if a in free and n > 1 else "_" for a, n in enumerate(shape))

    return [*map(letters, inputs)], [*map(letters, outputs)]
