"""The neutral kinds that TFLite's and XLA's operators get."""

import pytest

from command import read_json, snugfit, write
from tflite_builder import Model, options, schema

FUSING = [
    ("CONV_2D", "Conv2D", "convolution"),
    ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", "convolution"),
    ("CONV_3D", "Conv3D", "convolution"),
    ("TRANSPOSE_CONV", "TransposeConv", "matmul"),
    ("CONV_3D_TRANSPOSE", "Conv3D", "matmul"),
    ("FULLY_CONNECTED", "FullyConnected", "dense"),
    ("L2_NORMALIZATION", "L2Norm", "norm"),
    ("ADD", "Add", "add"),
    ("SUB", "Sub", "linear"),
    ("MUL", "Mul", "multiply"),
    ("DIV", "Div", "elementwise"),
    ("MAX_POOL_2D", "Pool2D", "max_pool"),
    ("AVERAGE_POOL_2D", "Pool2D", "average_pool"),
    ("L2_POOL_2D", "Pool2D", "reduce"),
    ("CONCATENATION", "Concatenation", "join"),
]


def operators_of(path):
    snugfit("convert", path, "-o", "graph.json")
    return read_json("graph.json")["ops"]


def tflite_operators(calls):
    model = Model()
    image = model.main.input(model.main.tensor([1, 2, 2, 1]))
    for name, settings in calls:
        model.main.op(name, [image] * 3, [model.main.tensor([1, 2, 2, 1])], settings)
    return operators_of(write("model.tflite", model.to_bytes()))


@pytest.mark.parametrize("function", ["NONE", "RELU", "RELU6", "TANH"])
def test_a_fused_activation_is_found_in_each_kind_of_options(function):
    code = getattr(schema.ActivationFunctionType, function)
    ops = tflite_operators(
        (name, options(table, fusedActivationFunction=code)) for name, table, _ in FUSING
    )
    assert [op["is"] for op in ops] == [kind for _, _, kind in FUSING]
    assert {op.get("activation") for op in ops} == {"activation" if code else None}


def test_other_tflite_operators_have_a_kind_unless_their_gradient_is_unknown():
    kinds = {
        "LOGISTIC": "activation",
        "GELU": "elementwise",
        "SQUEEZE": "reshape",
        "PAD": "pad",
        "ARG_MAX": "discrete",
        "RFFT2D": None,
        "Mine": None,
    }
    assert {op["type"]: op.get("is") for op in tflite_operators((k, None) for k in kinds)} == kinds


def test_hlo_operators_have_kinds():
    text = """HloModule m
    ENTRY main {
      p = f32[4,4] parameter(0)
      d = f32[4,4] dot(p, p), lhs_contracting_dims={1}, rhs_contracting_dims={0}
      t = f32[4,4] tanh(d)
      c = f32[4,4] cholesky(t)
      ROOT s = f32[4,4] subtract(c, d)
    }"""
    kinds = {op["name"]: op.get("is") for op in operators_of(write("m.hlo", text))}
    assert kinds == {"p": None, "d": "matmul", "t": "activation", "c": None, "s": "linear"}


def test_operators_that_draw_from_a_hidden_generator_have_effects():
    text = """HloModule m
    ENTRY main {
      a = f32[] parameter(0)
      s = u64[2] rng-get-and-update-state(), delta=1
      ROOT r = f32[4] rng(a, a), distribution=rng_uniform
    }"""
    _, *ops = operators_of(write("m.hlo", text))
    ops += tflite_operators(
        (name, None) for name in ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"]
    )
    assert [op.get("effects") for op in ops] == [True] * 5
