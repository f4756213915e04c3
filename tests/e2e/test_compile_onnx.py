"""Compiled ONNX models agree with ONNX Runtime, and with the standard's own examples."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnxruntime import quantization

from command import BAD_INPUT, DONE, ROOT, attempt, macro, refusal, snugfit, write
from compiled import agrees
from compiled_onnx import compile_onnx, prove_onnx, run_once, session_of
from onnx_layers import LAYERS, Net, batch_norm, classifier, layer
from onnx_nodes import NODE_TESTS, Fed, node_tests, recorded, store_inputs

# Their recorded outputs are rounded, wrap round where the standard saturates, or are not what ONNX
# Runtime gives.
DISPUTED = "last_window_starts_on_pad|qlinearmatmul_.D_int8|downsample_scales_linear_align_corners"
TAKEN_TOGETHER = 8


@pytest.mark.parametrize("first", range(0, len(LAYERS), TAKEN_TOGETHER))
def test_each_kind_of_layer(first):
    net = Net(first)
    outputs = [make(net) for make in list(LAYERS.values())[first : first + TAKEN_TOGETHER]]
    prove_onnx(net.ending_in(*outputs), net.feeds, "--effort=3")


@pytest.mark.parametrize("seed", range(12))
def test_chains_of_layers_in_any_layout(seed):
    """Each step keeps the shape 4 x 4 x 4, so that any may follow any."""
    n = Net(seed, batch=1)
    steps = [
        lambda x: n.conv(x, 4, 4, pads=[1] * 4),
        lambda x: n.conv(x, 4, 4, group=4, pads=[1] * 4),
        lambda x: batch_norm(n, x, 4),
        lambda x: n.add("Relu", x),
        lambda x: n.dense(x, 4, 4),
        lambda x: n.add("MatMul", x, n.add("Tanh", n.random.choice(made))),
        lambda x: n.add("Add", x, n.random.choice(made)),
        lambda x: n.add("Softmax", x, axis=int(n.random.integers(1, 4))),
        lambda x: n.add("Transpose", x, perm=[0, *(1 + n.random.permutation(3)).tolist()]),
        lambda x: n.add("Slice", x, [3], [-9], [int(n.random.integers(1, 4))], [-1]),
        lambda x: n.add("Sub", x, n.add("ReduceMean", x, [int(n.random.integers(1, 4))])),
        lambda x: n.add("Reshape", n.add("Transpose", n.add("Reshape", x, [8, 8])), [1, 4, 4, 4]),
        lambda x: n.add("Gather", x, [2, 0, 1, 1], axis=int(n.random.integers(1, 4))),
        lambda x: n.add("SpaceToDepth", n.add("DepthToSpace", x, blocksize=2), blocksize=2),
    ]
    made = [n.input(4, 4, 4)]
    for _ in range(24):
        made.append(steps[n.random.integers(len(steps))](made[-1]))
    prove_onnx(n.ending_in(made[-1], made[12]), n.feeds)


@pytest.mark.parametrize("share", range(4))
def test_an_example_of_the_standard_for_each_operator(share):
    """Whatever is not refused must be right."""
    seen, compiled = Counter(), 0
    for folder, model in node_tests():
        kind = model.graph.node[0].op_type
        if len(model.graph.node) > 1 or re.search(DISPUTED, folder.name):
            continue
        if sum(kind.encode()) % 4 != share or seen[kind]:
            continue
        given = numpy_helper.to_array(recorded(folder, "input", 0)) if model.graph.input else None
        store_inputs(folder, model, 1e6, first=1)
        result = attempt("compile", write("m.onnx", model.SerializeToString()), "-o", "net.c")
        assert result.returncode in (DONE, BAD_INPUT), folder.name
        if result.returncode == DONE:
            outputs = [recorded(folder, "output", i) for i in range(len(model.graph.output))]
            got = run_once([given] * len(model.graph.input), ["-O0"])
            assert agrees(got, list(map(numpy_helper.to_array, outputs))), folder.name
            seen[kind] += 1
            compiled += 1
    assert compiled > 10


def test_an_image_is_streamed_and_can_be_fed_by_rows():
    model, feeds = classifier(side=32)
    sizes = []
    for options in (["--whole-tensors"], [], ["--feed-rows"]):
        prove_onnx(model, feeds, *options)
        sizes.append(macro("net.h", "ARENA_BYTES"))
    assert sizes[0] > 3 * sizes[1] > 3 * sizes[2]


def test_a_batch_norm_and_a_clamp_are_folded_into_their_convolution():
    n = Net()
    prove_onnx(n.ending_in(n.add("Relu", batch_norm(n, n.image(), 4))), n.feeds)
    assert set(re.findall(r"\{ (\w+)\(&op", Path("net.c").read_text())) == {
        "copy_strided",
        "convolution_float",
    }


class Samples(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.left = [feeds]

    def get_next(self):
        return self.left.pop() if self.left else None


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("activations", ["QInt8", "QUInt8"])
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_what_a_quantiser_writes_runs_on_int8(form, activations, per_channel):
    model, feeds = classifier()
    onnx.save(model, "float.onnx")
    compile_onnx(model, "--whole-tensors")
    in_floats = macro("net.h", "ARENA_BYTES")
    quantization.quantize_static(
        "float.onnx",
        "int8.onnx",
        Samples(feeds),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType[activations],
        per_channel=per_channel,
        reduce_range=True,  # Or else ONNX Runtime's own sums saturate on some processors.
    )
    model = onnx.load("int8.onnx")
    compile_onnx(model, "--whole-tensors")
    assert "convolution_float(" not in Path("net.c").read_text()
    assert macro("net.h", "ARENA_BYTES") < in_floats / 3
    (expected,) = session_of(model).run(None, feeds)
    got = np.frombuffer(run_once(feeds.values()), np.float32)
    assert np.abs(got - expected.ravel()).max() < 2.5 / 255


def test_indices_and_results_keep_their_64_bits():
    n = Net()
    words = n.name_of(Fed(np.array([[3, -1, 0]])))
    scores = n.add("Gather", n.weights(7, 4), words)
    prove_onnx(n.ending_in(n.add("ArgMax", scores, axis=2), n.add("Neg", scores)), n.feeds)
    assert "int64[1,3,1]" in Path("net.h").read_text()


def test_weights_are_read_from_external_data():
    model, feeds = layer("Flatten")
    expected = session_of(model).run(None, feeds)
    onnx.save(model, "m.onnx", save_as_external_data=True, location="m.data", size_threshold=100)
    snugfit("compile", "m.onnx", "-o", "net.c")
    assert agrees(run_once(feeds.values()), expected)
    write("m.data", Path("m.data").read_bytes()[:-4])
    assert "outside its external data 'm.data'" in refusal("compile", "m.onnx")
    Path("m.data").unlink()
    assert "'m.data' is not beside" in refusal("compile", "m.onnx")


def test_open_dimensions_are_bound():
    model, feeds = layer("residual", batch=3)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
    assert "--dim n=" in refusal("compile", write("m.onnx", model.SerializeToString()))
    prove_onnx(model, feeds, "--dim=n=3")


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("det_2d", "'y' (Det): there is no kernel for it"),
        ("scan9_sum", "(Scan): there is no kernel for a loop"),
        ("nonzero_example", "depends on data"),
        ("maxpool_3d_default", "one or two axes"),
        ("max_float16", "'data_0' is float16"),
    ],
)
def test_what_cannot_be_compiled_is_named_and_nothing_is_written(case, cause):
    assert cause in refusal("compile", NODE_TESTS / f"test_{case}" / "model.onnx", "-o", "net.c")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("operator", ["ReduceSum", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin"])
def test_integers_past_24_bits_are_reduced_exactly(operator):
    n = Net()
    numbers = n.name_of(Fed((2**24 + n.random.integers(0, 4, (3, 11))).astype(np.int32)))
    if operator.startswith("Arg"):
        model = n.ending_in(n.add(operator, numbers, axis=1))
    else:
        model = n.ending_in(n.add(operator, numbers, [1]))
    compile_onnx(model)
    (expected,) = session_of(model).run(None, n.feeds)

    assert run_once(n.feeds.values()) == expected.tobytes()


def cast_constant(*types, numbers):
    n = Net()
    value = n.name_of(np.array(numbers))
    for to in types:
        value = n.add("Cast", value, to=to)
    return n.ending_in(n.add("Add", n.input(2), value)), n.feeds


@pytest.mark.parametrize("narrow", [onnx.TensorProto.UINT8, onnx.TensorProto.INT8])
def test_a_folded_cast_wraps_round(narrow):
    prove_onnx(*cast_constant(narrow, onnx.TensorProto.FLOAT, numbers=[400, -1]))


def test_a_constant_past_32_bits_is_not_cast():
    model, _ = cast_constant(onnx.TensorProto.FLOAT, numbers=[10**10, 5])
    assert "32 bits" in refusal("compile", write("m.onnx", model.SerializeToString()), "-o", "n.c")


def test_an_old_upsample_takes_its_stated_scales():
    n = Net(opset=7)
    wider = n.add("Upsample", n.input(1, 2, 3), mode="linear", scales=[1.0, 1.0, 1.0, 1.5])
    prove_onnx(n.ending_in(wider), n.feeds)


def test_a_scatter_past_the_end_is_refused():
    n = Net(batch=4)
    model = n.ending_in(n.add("ScatterND", n.input(), [[10]], n.weights(1)))
    assert "ScatterND" in refusal(
        "compile", write("m.onnx", model.SerializeToString()), "-o", "n.c"
    )


def test_an_output_keeps_its_name():
    n = Net()
    output = n.add("LogSoftmax", n.image(), axis=2)
    compile_onnx(n.ending_in(output))
    assert f"output 0: {output}," in Path("net.h").read_text()


def test_no_kernel_has_a_name_that_a_prefix_could_make():
    endings = "run|run_rows|run_banks|reset|input|output|input_bytes|output_bytes|self_test"
    for path in (ROOT / "src/codegen/kernels").glob("*.h"):
        assert not re.findall(rf"\b\w+_(?:{endings})\(", path.read_text()), path.name
