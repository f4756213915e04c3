"""How ONNX files are read: their encodings, the options that bind shapes, and bad input."""

import gzip
import os
import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node

from command import BAD_INPUT, DONE, attempt, by_name, plan_of, refusal, snugfit, write
from damage import MUTATIONS, damaged_bytes
from onnx_damage import damaged_model
from onnx_nodes import NODE_TESTS, TYPE_NAMES, Sketch, fed, floats, inferred, store_inputs

FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64


def value(name, shape=None, element=FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def model_of(nodes, *inputs, **lists):
    """It takes x, of 2x3 unless inputs are given, and gives y."""
    outputs = [onnx.ValueInfoProto(name="y")]
    graph = helper.make_graph(nodes, "test", inputs or [value("x", [2, 3])], outputs, **lists)
    return helper.make_model(graph).SerializeToString()


def why_not(data, *options):
    return refusal("plan", write("model.onnx", data), *options)


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    return varint(number << 3 | 2) + varint(len(content)) + content


def encoded(graph, extra=b""):
    return field(1, 10) + field(7, graph) + extra + field(8, field(2, 21) + extra)


RELU = [node("Relu", ["x"], ["y"])]
ADD = [node("Add", ["x", "w"], ["y"])]
RESHAPE = [node("Reshape", ["x", "w"], ["y"])]
OPEN = model_of(ADD, value("x", ["batch", "past + 1", 3]), value("w", ["batch", 1, 1]))
X_AND_Y = field(11, value("x", [2, 3]).SerializeToString()) + field(12, field(1, b"y"))


def test_open_dimensions_are_listed_with_the_flags_to_type():
    assert "Bind them: --dim batch=N --dim past=N\n" in why_not(OPEN)
    assert "Bind them: --dim past=N\n" in why_not(OPEN, "--dim", "batch=1")
    assert "--shape x=Nx3" in why_not(model_of(RELU, value("x", [None, 3])))
    assert "--shape x=Nx3" in why_not(model_of(RELU, value("x", [-1, 3])))
    assert "--shape x=AxBxC" in why_not(model_of(RELU, value("x")))
    assert "--dim batch-size=N\n" in why_not(model_of(RELU, value("x", ["batch-size"])))
    assert "--dim 'two words=N'\n" in why_not(model_of(RELU, value("x", ["two words"])))


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("P + S", 37),
        ("P - S - 1", 22),
        ("2*P+S*S", 109),
        ("-S + 2**2*(P - 1)", 109),
        ("P//S + P % S", 6),
        ("floor(P/4 - 1/4) + ceiling(S/2)", 11),
        ("floor(S/3 + 2/3)", 3),
        ("Max(1, S, P - 25) * Min(P, 2)", 14),
        ("CeilToInt(IntTrueDiv(P, S)) + Mod(-P, S) + FloorDiv(P, S)", 14),
    ],
)
def test_a_declared_dimension_may_be_an_expression(text, length):
    data = model_of(RELU, value("x", [text]), value("w", ["P", "S"]))
    assert inferred(data, "--dim=P=30", "--dim=S=7")["y"][1] == [length]
    assert inferred(data, "--shape=w=30x7")["y"][1] == [length]


@pytest.mark.parametrize("text", ["S - P", "P / S", "P // (S - 7)", "P**P", "P +", "(" * 999 + "P"])
def test_an_expression_that_gives_no_length_is_asked_for(text):
    data = model_of(RELU, value("x", [text]), value("w", ["P", "S"]))
    assert f"--dim '{text[:50]}" in why_not(data, "--dim=P=30", "--dim=S=7")


def test_dimensions_and_shapes_bind_every_input_that_names_them():
    assert inferred(OPEN, "--dim", "batch=4", "--dim", "past + 1=0")["y"][1] == [4, 0, 3]
    assert inferred(OPEN, "--shape", "x=5x7x3")["w"][1] == [5, 1, 1]
    assert inferred(model_of(RELU, value("x")), "--shape", "x=6x7")["y"][1] == [6, 7]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--dim bach=1", "no dimension 'bach'; its inputs have: batch past + 1"),
        ("--dim batch", "--dim"),
        ("--dim batch=-1", "--dim"),
        (f"--dim batch={2**41}", "--dim"),
        ("--shape x=1xx3", "--shape"),
        ("--shape x=1x2", "'x' has 3 dimensions, and its given shape has 2"),
        ("--shape x=1x2x4", "dimension 2 of input 'x' is fixed at 3, and cannot be 4"),
        (f"--shape x={2**30}x{2**30}x3", "'x' is too large"),
        ("--shape x=1x2x3 --shape z=1", "a shape is given for 'z'"),
        ("--shape x=1x2x3 --shape y=9", "'y' always has the shape 1x2x3"),
        ("--shape x=2x2x3 --shape w=3x1x1", "(Add): the dimensions 2 and 3 do not agree"),
    ],
)
def test_a_wrong_binding_is_explained(options, words):
    assert words in why_not(OPEN, *options.split())


def test_a_shape_that_data_decides_is_bounded_or_asked_for():
    bounded = model_of([node("NonZero", ["x"], ["y"])])
    assert "upper bound" in snugfit("plan", "-", stdin=bounded).stdout
    assert inferred(bounded)["y"] == ("int64", [2, 6])
    assert inferred(bounded, "--shape", "y=2x4")["y"] == ("int64", [2, 4])
    unbounded = model_of([node("ConstantOfShape", ["x"], ["y"])], value("x", [2], INT64))
    assert "the elements of 'x'" in why_not(unbounded)
    assert inferred(unbounded, "--shape", "y=8x9")["y"] == ("float32", [8, 9])


def test_a_declared_name_does_not_bound_a_size_that_data_decides():
    nodes = [node("ConstantOfShape", ["w"], ["t"]), node("Relu", ["t"], ["y"])]

    def declaring(length):
        return model_of(
            nodes, value("x", ["T"]), value("w", [1], INT64), value_info=[value("t", [length])]
        )

    for length in ("T", 4, "count"):
        assert "--shape t=LENGTH" in why_not(declaring(length), "--dim=T=4")
    assert inferred(declaring("count"), "--dim=T=4", "--dim=count=9")["y"][1] == [9]


def test_an_input_may_be_a_sequence():
    nodes = [node("ConcatFromSequence", ["x"], ["y"], axis=0)]
    data = model_of(nodes, helper.make_tensor_sequence_value_info("x", FLOAT, [None, 3]))
    assert "--shape x=ITEMSxNx3" in why_not(data)
    assert inferred(data, "--shape", "x=5x2x3")["y"] == ("float32", [10, 3])


def test_an_unknown_operator_is_declared_or_named_with_its_domain():
    nodes = [node("Warp", ["x"], ["t"], domain="org.example"), node("Relu", ["t"], ["y"])]
    assert "(org.example.Warp)" in why_not(model_of(nodes))
    declared = model_of(nodes, value("x", ["n"]), value_info=[value("t", ["n", 5])])
    assert inferred(declared, "--dim", "n=4")["y"] == ("float32", [4, 5])


def test_a_declared_shape_does_not_override_an_inferred_one():
    assert inferred(model_of(RELU, value_info=[value("y", [1])]))["y"][1] == [2, 3]


def test_every_truncation_is_called_one():
    data = model_of(RELU)
    for length in range(4, len(data)):
        assert "truncated" in why_not(data[:length]), length


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (model_of([*ADD, node("Neg", ["y"], ["w"])]), "the nodes form a cycle"),
        (model_of([node("Add", ["x", "y"], ["y"])]), "'y' (Add) needs its own output"),
        (model_of(ADD), "it reads 'w', which is no input"),
        (model_of(RELU * 2), "'y' is written twice"),
        (model_of([]), "nothing makes the output 'y'"),
        (model_of(RELU, value("x", [1] * 17)), "more than 16 dimensions"),
        (model_of(RELU, value("x", [1], 99)), "the element type 99 is unknown"),
        (model_of(ADD, initializer=[TensorProto(name="w", data_type=1, dims=[-1])]), "impossible"),
        (encoded(X_AND_Y + b"\x0f\x00"), "the file is damaged"),
        (encoded(field(2, b"a\0b")), "holds a NUL"),
        (encoded(b"", field(7, b"")), "a graph is given twice"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_bad_file_is_explained(data, words):
    assert words in why_not(data)


def test_deep_nesting_is_refused():
    graph = b""
    for _ in range(500):
        graph = field(1, field(5, field(6, graph)))
    assert "nested more than 20 deep" in why_not(encoded(graph))


def test_scales_must_cover_every_axis():
    sketch = Sketch()
    sketch.add("Resize", fed(1, 1, 4, 4), None, floats(2, 2))
    assert "2 scales or sizes for 4 axes" in inferred(sketch.model())


def test_unsorted_nodes_are_sorted():
    nodes = [node("Transpose", ["t"], ["y"]), node("Concat", ["x", "x"], ["t"], axis=0)]
    assert inferred(model_of(nodes))["y"][1] == [3, 4]


def test_gzip_and_standard_input_give_the_same_plan():
    data = model_of(RELU)
    plain = plan_of(write("model.onnx", data))["buffers"]
    assert plan_of(write("model.onnx.gz", gzip.compress(data)))["buffers"] == plain
    assert plan_of("-", stdin=data)["buffers"] == plain
    assert plan_of("-", stdin=gzip.compress(data))["buffers"] == plain


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("is_extended", [False, True])
def test_numbers_may_be_packed_and_unknown_fields_are_skipped(is_packed, is_extended):
    def numbers(number, *values):
        if is_packed:
            return field(number, b"".join(map(varint, values)))
        return b"".join(field(number, one) for one in values)

    fixed = varint(92 << 3 | 1) + bytes(8) + varint(93 << 3 | 5) + bytes(4)
    extra = field(90, -1) + field(91, b"\xff") + fixed if is_extended else b""
    shape = numbers(1, 3) + extra + field(2, INT64) + numbers(7, 1, -1, 2) + field(8, b"w")
    order = field(1, b"perm") + extra + numbers(8, 1, 2, 0)
    nodes = [
        node("Reshape", ["x", "w"], ["t"]).SerializeToString(),
        extra + node("Transpose", ["t"], ["y"]).SerializeToString() + field(5, order),
    ]
    graph = field(1, nodes[0]) + field(5, shape) + extra + field(1, nodes[1]) + X_AND_Y
    assert inferred(encoded(graph, extra))["y"][1] == [3, 2, 1]


def test_every_element_type_has_its_size():
    """Raw data has the bytes that the standard gives a tensor."""
    for element in set(TYPE_NAMES) - {TensorProto.UNDEFINED, TensorProto.STRING}:
        array = np.zeros((3, 7), helper.tensor_dtype_to_np_dtype(element))
        data = model_of([node("Transpose", ["x"], ["y"])], value("x", array.shape, element))
        size = by_name(plan_of("-", stdin=data))["y"]["size"]
        assert size == len(numpy_helper.from_array(array).raw_data), TYPE_NAMES[element]


@pytest.mark.parametrize("element", [27, 28], ids=["float6e2m3", "float6e3m2"])
def test_elements_of_six_bits_are_packed(element):
    data = model_of([node("Transpose", ["x"], ["y"])], value("x", [3, 7], element))
    assert by_name(plan_of("-", stdin=data))["y"]["size"] == 16


def test_the_summary_counts_the_computed_constants_that_a_step_reads():
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("ConstantOfShape", ["shape"], ["zeros"]),
        node("Trilu", ["zeros"], ["mask"]),
        node("Identity", ["w"], ["view"]),
        node("Sum", ["x", "mask", "mask", "view"], ["y"]),
    ]
    stored = [numpy_helper.from_array(floats(1), "w")]
    data = model_of(nodes, value("x", [500, 500]), initializer=stored)
    assert "computed constants, 1,000,004" in snugfit("plan", "-", stdin=data).stdout


def test_the_summary_says_that_strings_are_not_counted():
    data = model_of([node("Identity", ["x"], ["y"])], value("x", [2], TensorProto.STRING))
    assert "Strings" in snugfit("plan", "-", stdin=data).stdout


@pytest.mark.parametrize("is_raw", [False, True])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"])
def test_stored_numbers_are_read_in_every_type(dtype, is_raw):
    array = np.array([3 if dtype[0] == "u" else -1, 2], dtype)
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    stored = helper.make_tensor("v", element, [2], array.tobytes() if is_raw else array, is_raw)
    nodes = [node("Cast", ["v"], ["w"], to=INT64), *RESHAPE]
    assert inferred(model_of(nodes, initializer=[stored]))["y"][1] == [3, 2]


def external(element, dims, location):
    tensor = TensorProto(name="w", data_type=element, dims=dims, data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=location)
    return [tensor]


@pytest.mark.parametrize("location", ["present.bin", "absent.bin", "pipe"])
def test_external_data_is_never_opened(location):
    """Opening the pipe would wait for ever."""
    write("present.bin", np.array([3, 2]).tobytes())
    os.mkfifo("pipe")
    weighted = model_of(ADD, initializer=external(FLOAT, [4, 1, 1], location))
    assert by_name(plan_of(write("model.onnx", weighted)))["y"]["size"] == 4 * 2 * 3 * 4
    shaped = model_of(RESHAPE, initializer=external(INT64, [2], location))
    assert "the elements of 'w'" in why_not(shaped)


def test_a_sparse_initializer_has_its_dense_shape():
    elements = numpy_helper.from_array(floats(1), "w")
    sparse = helper.make_sparse_tensor(elements, numpy_helper.from_array(np.array([2])), [5, 1, 1])
    assert inferred(model_of(ADD, sparse_initializer=[sparse]))["y"] == ("float32", [5, 2, 3])


@pytest.mark.parametrize(
    "nodes", [RESHAPE, [node("Abs", ["w"], ["v"]), node("Expand", ["x", "v"], ["y"])]]
)
def test_an_initializer_that_a_run_may_override_decides_no_shape(nodes):
    stored = [numpy_helper.from_array(np.array([2, 3]), "w")]
    data = model_of(nodes, value("x", [2, 3]), value("w", [2], INT64), initializer=stored)
    assert "a run may override the initializer 'w'" in why_not(data)
    assert inferred(data, "--shape", "y=6x6")["y"][1] == [6, 6]
    # Until IR version 4, every initializer was listed as an input.
    assert inferred(field(1, 3) + data[2:])["y"][1] == [2, 3]


def test_what_follows_from_such_an_initializer_is_no_constant():
    nodes = [node("Neg", ["w"], ["t"]), node("Add", ["x", "t"], ["y"])]
    stored = [numpy_helper.from_array(np.ones((4, 1), np.float32), "w")]
    data = model_of(nodes, value("x", [3]), value("w", ["n", 1]), initializer=stored)
    assert "--dim n=N" in why_not(data)
    for fed_rows, most_rows in [(9, 9), (2, 4)]:
        buffers = by_name(plan_of("-", f"--dim=n={fed_rows}", stdin=data))
        sizes = {name: buffer["size"] for name, buffer in buffers.items()}
        assert sizes == {"x": 12, "t": 4 * most_rows, "y": 12 * most_rows}


def test_a_damaged_model_is_planned_or_refused():
    folders, outcomes = sorted(NODE_TESTS.iterdir()), set()
    for seed in range(MUTATIONS):
        chance = random.Random(seed)
        folder = chance.choice(folders)
        model = onnx.load(folder / "model.onnx")
        if all(entry.type.HasField("tensor_type") for entry in model.graph.input):
            store_inputs(folder, model, 16)
        if seed % 3:
            data = damaged_model(model, chance).SerializeToString()
        else:
            data = damaged_bytes(model.SerializeToString(), chance)
        result = attempt("plan", write("model.onnx", data))
        assert (result.returncode, bool(result.stderr)) in {(DONE, False), (BAD_INPUT, True)}, seed
        outcomes.add(result.returncode)
    assert outcomes == {DONE, BAD_INPUT}
