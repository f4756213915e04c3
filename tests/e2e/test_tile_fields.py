"""What a model says of its tensors and operators, their pieces and parts say too."""

import numpy as np
import pytest

from offline_plan import unpack
from operators import INT8
from random_cnns import Cnn, hourglass
from tflite_builder import fill, pack, schema
from tile_proof import in_style, names_in, operators_of, prove_tiled, tiled

CONVOLUTIONS = ["CONV_2D", "DEPTHWISE_CONV_2D"]


def annotated():
    """Each operator's debug index is its number. The first is a zero, which is not the default."""
    cnn = Cnn(0)
    x = cnn.conv_2d(cnn.source((1, 45, 39, 2), INT8), 24, (3, 3))
    root = unpack(cnn.finish(cnn.conv_2d(cnn.depthwise_2d(x, (3, 3), (2, 2)), 2)))
    main = fill(root.subgraphs[0], name="main", debugMetadataIndex=0)
    for index, tensor in enumerate(main.tensors):
        fill(tensor, name=f"t{index}", hasRank=True)
        tensor.variantTensors = [fill(schema.VariantSubTypeT(), shape=[index])]
        scales = tensor.quantization.scale
        fill(tensor.quantization, min=-128 * scales, max=128 * scales)
    for index, (name, op) in enumerate(operators_of(root)):
        fill(op, debugMetadataIndex=index, mutatingVariableInputs=[False] * 3, intermediates=[])
        op.builtinOptions2Type = schema.BuiltinOptions2.StablehloIotaOptions
        op.builtinOptions2 = fill(schema.StablehloIotaOptionsT(), iotaDimension=index)
        if name == "CONV_2D":
            op.builtinOptions.quantizedBiasType = schema.TensorType.INT32
    for code in root.operatorCodes:
        code.version = 3
    return root


def but(table, *changed):
    """As nested dictionaries and lists."""
    if hasattr(table, "Pack"):
        return {name: but(value) for name, value in vars(table).items() if name not in changed}
    return [but(entry) for entry in table] if isinstance(table, list | np.ndarray) else table


@pytest.mark.parametrize("style", ["kept, padded", "recomputed, spare rows", "groups"])
def test_every_field_is_carried_over(style):
    model = pack(annotated())
    tiling, _, _ = prove_tiled(model, *in_style(style))
    old_root, root = unpack(model), unpack(tiling.model)
    (old,), (new,) = old_root.subgraphs, root.subgraphs
    assert but(new, "tensors", "operators") == but(old, "tensors", "operators")
    assert but(root.operatorCodes[:2]) == but(old_root.operatorCodes)
    parts = [op for name, op in operators_of(root) if name in CONVOLUTIONS]
    assert len(parts) > len(old.operators)
    for part in parts:
        whole, changed = old.operators[part.debugMetadataIndex], ["inputs", "outputs"]
        assert but(part, *changed, "builtinOptions") == but(whole, *changed, "builtinOptions")
        assert but(part.builtinOptions, "padding") == but(whole.builtinOptions, "padding")
        for index in [*part.inputs, *part.outputs]:
            piece, changed = new.tensors[index], ["shape", "buffer", "quantization"]
            tensor, lists = old.tensors[int(piece.name[1:])], ["min", "max", "scale", "zeroPoint"]
            assert but(piece, *changed) == but(tensor, *changed)
            assert but(piece.quantization, *lists) == but(tensor.quantization, *lists)
            np.testing.assert_equal(piece.quantization.min, -128 * piece.quantization.scale)
            np.testing.assert_equal(piece.quantization.max, 128 * piece.quantization.scale)


def add_later_field(table):
    """The table is packed with one more field, in a slot that no schema has yet."""
    pack_known = table.Pack

    def pack_all(builder):
        start, end = builder.StartObject, builder.EndObject
        started = []

        class Spy:
            """Tables inside are packed first, so the last one to start is this table."""

            def __getattr__(self, name):
                return getattr(builder, name)

            def StartObject(self, fields):
                started.append(fields)
                start(32)

            def EndObject(self):
                if len(started) == count:
                    builder.PrependInt32Slot(31, 1, 0)
                return end()

        count = 0
        pack_known(Spy())
        count, started = len(started), []
        return pack_known(Spy())

    table.Pack = pack_all


LATER = {
    "subgraph": lambda main, _: main,
    "operator": lambda _, op: op,
    "options": lambda _, op: op.builtinOptions,
    "weights": lambda main, op: main.tensors[op.inputs[1]],
    "quantisation": lambda main, op: main.tensors[op.outputs[0]].quantization,
}


@pytest.mark.parametrize("place", LATER)
def test_an_operator_stays_whole_if_a_field_is_later_than_the_schema(place):
    root = unpack(hourglass())
    assert names_in(tiled(pack(root)).model).count("DEPTHWISE_CONV_2D") > 1
    main = root.subgraphs[0]
    add_later_field(LATER[place](main, main.operators[1]))
    assert names_in(tiled(pack(root)).model).count("DEPTHWISE_CONV_2D") == 1
