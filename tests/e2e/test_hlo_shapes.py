"""A result's shape must be the one that its operands give."""

import re

import pytest

from command import refusal, snugfit
from test_hlo import SUM, module

OPERANDS = """a = f32[4,6] parameter(0)
b = f32[6,5] parameter(1)
z = f32[] parameter(2)
i = s32[] parameter(3)
at = s32[3,1] parameter(4)
image = f32[2,9,3] parameter(5)
kernel = f32[3,3,7] parameter(6)
t = (f32[4,6], f32[]) tuple(a, z)
"""
RESULTS = [
    "f32[4,6] add(a, a)",
    "pred[4,6] compare(a, a), direction=LT",
    "f32[4,6] clamp(z, a, z)",
    "f16[4,6] convert(a)",
    "f32[4,6] copy(a)",
    "f32[24] bitcast(a)",
    "u8[4,6,4] bitcast-convert(a)",
    "f32[3,8] reshape(a)",
    "f32[6,4] transpose(a), dimensions={1,0}",
    "f32[4,2,6] broadcast(a), dimensions={0,2}",
    "f32[2,2] slice(a), slice={[1:3], [0:5:3]}",
    "f32[2,3] dynamic-slice(a, i, i), dynamic_slice_sizes={2,3}",
    "f32[4,6] dynamic-update-slice(a, a, i, i)",
    "f32[8,6] concatenate(a, a), dimensions={0}",
    "f32[10,5] pad(a, z), padding=1_2_1x0_-1",
    "f32[6] reduce(a, z), dimensions={0}, to_apply=sum",
    "f32[2,3] reduce-window(a, z), window={size=2x2 stride=2x2}, to_apply=sum",
    "f32[4,5] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
    "f32[2,5,7] convolution(image, kernel), window={size=3 stride=2 pad=1_1}, "
    "dim_labels=b0f_0io->b0f",
    "f32[3,6] gather(a, at), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, "
    "index_vector_dim=1, slice_sizes={1,6}",
    "f32[4,6] sort(a), dimensions={0}",
    "(f32[4,2], s32[4,2]) topk(a), k=2",
    "c64[4,4] fft(a), fft_type=RFFT, fft_length={6}",
    "f32[8,6] all-gather(a), dimensions={0}",
    "f32[4,6] all-reduce(a), to_apply=sum",
    "f32[4,6] get-tuple-element(t), index=0",
    "(f32[4,6], f32[]) tuple(a, z)",
    "(f32[4,6], f32[4,6], u32[]) copy-start(a)",
    "f32[4,6] fusion(a), kind=kLoop, calls={ x = f32[4,6] parameter(0) y = f32[4,6] tanh(x) }",
    "f32[4,6] call(a), to_apply={ x = f32[4,6] parameter(0) y = f32[4,6] tanh(x) }",
    "f32[4,6] custom-call(a), output_to_operand_aliasing={ {}: (0, {}) }",
]


@pytest.mark.parametrize("result", RESULTS, ids=lambda text: re.search(r"([a-z-]+)\(", text)[1])
def test_only_the_shape_that_follows_is_accepted(result):
    snugfit("plan", module(f"{OPERANDS}r = {result}", SUM))
    wrong = re.sub(r"\[(\d+)", lambda size: f"[{int(size[1]) + 1}", result, count=1)
    assert re.search(
        r"m\.hlo:\d+:\d+: .*'r'", refusal("plan", module(f"{OPERANDS}r = {wrong}", SUM))
    )


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ("f32[240] bitcast(a)", "it has 960 bytes, and its operand 96"),
        ("f32[4,6] add(a, b)", "contradict"),
        ("f16[4,6] negate(a)", "give f32[4,6], not f16[4,6]"),
        ("f32[4,6] negate(f32[6,4] a)", "defined with another shape: f32[4,6]"),
        ("f32[4,4] dot(a, a), lhs_contracting_dims={1}, rhs_contracting_dims={0}", "contradict"),
        ("f32[4,6] dynamic-update-slice(a, b, i, i)", "contradict"),
        ("f32[5,6] slice(a), slice={[0:5], [0:6]}", "contradict"),
        ("f32[4,6] negate(t)", "is a tuple"),
        ("f32[4,6] negate(t#2)", "'t' has no element 2"),
        ("f32[4,6] negate(a#0)", "'a' has no element 0"),
    ],
)
def test_operands_that_contradict_the_instruction(result, words):
    assert words in refusal("plan", module(f"{OPERANDS}r = {result}", SUM))
