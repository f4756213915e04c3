"""NNTrainer's layers, compiled, against formulas in NumPy."""

import math
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from command import refusal, snugfit, write
from learner import LOSSES, Learner, prove_gradients, sigmoid, softmax


def describe(shape, *layers, loss="mse", batch=3):
    """A dense layer comes first, so that a gradient must pass the others."""
    text = f"[Model]\nbatch_size = {batch}\nloss = {loss}\n[Optimizer]\ntype = sgd\n"
    text += f"[in]\ntype = input\ninput_shape = {':'.join(map(str, shape))}\n"
    text += f"[first]\ntype = fully_connected\nunit = {shape[-1]}\n"
    for name, keys in zip("abc", layers, strict=False):
        text += f"[{name}]\ntype = " + keys.replace("; ", "\n") + "\n"
    return write("model.ini", text)


def windows(x, taps, strides=(1, 1), pads=((0, 0), (0, 0)), dilation=1, filler=0):
    padded = np.pad(x, ((0, 0), (0, 0), *pads), constant_values=filler)
    all_of = sliding_window_view(padded, [(n - 1) * dilation + 1 for n in taps], (2, 3))
    return all_of[:, :, :: strides[0], :: strides[1], ::dilation, ::dilation]


def convolved(x, w, **window):
    patches = windows(x, w["filter"].shape[2:], **window)
    return np.einsum("bchwij,ocij->bohw", patches, w["filter"]) + w["bias"][:, None, None]


def depthwise(x, w):
    patches = windows(x.repeat(2, 1), (2, 3))
    return np.einsum("bohwij,oij->bohw", patches, w["filter"][:, 0]) + w["bias"][:, None, None]


def transposed(x, w):
    y = np.zeros((len(x), 3, 11, 13))
    for i, j in np.ndindex(3, 3):
        y[:, :, i : i + 9 : 2, j : j + 11 : 2] += np.einsum(
            "bchw,oc->bohw", x, w["filter"][..., i, j]
        )
    return y[:, :, 1:-1, 1:-1] + w["bias"][:, None, None]


def normalised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 0.001)


def stretched(x):
    for axis in (2, 3):
        places = np.clip((np.arange(2 * x.shape[axis]) + 0.5) / 2 - 0.5, 0, x.shape[axis] - 1)
        x = np.apply_along_axis(
            lambda line, at=places: np.interp(at, range(len(line)), line), axis, x
        )
    return x


def recurred(kind, x, w, prefix=""):
    hidden = cell = np.zeros((len(x), 3))
    steps = []
    for now in x[:, 0].swapaxes(0, 1):
        given = now @ w[f"{prefix}weight_ih"] + w[f"{prefix}bias_ih"]
        kept = hidden @ w[f"{prefix}weight_hh"] + w[f"{prefix}bias_hh"]
        if kind == "lstm":
            opens, forgets, candidate, emits = np.split(given + kept, 4, 1)
            cell = cell * sigmoid(forgets) + sigmoid(opens) * np.tanh(candidate)
            hidden = np.tanh(cell) * sigmoid(emits)
        elif kind == "gru":
            stays, resets, _ = np.split(sigmoid(given + kept), 3, 1)
            hidden = stays * hidden + (1 - stays) * np.tanh(given[:, 6:] + resets * kept[:, 6:])
        else:
            hidden = np.tanh(given + kept)
        steps.append(hidden)
    return np.stack(steps, 1)[:, None]


def both_ways(x, w):
    backward = recurred("lstm", x[:, :, ::-1], w, "reverse_")[:, :, ::-1]
    return np.concatenate([recurred("lstm", x, w), backward], 3)


def attended(q, k, v, scale=1.0, mask=0):
    return softmax(q @ k.swapaxes(2, 3) * scale + mask) @ v


def heads(x, w):
    parts = [x[:, 0] @ w[f"{n}_fc_weight"] + w[f"{n}_fc_bias"] for n in ("query", "key", "value")]
    y = attended(*(part.reshape(-1, 4, 2, 3).swapaxes(1, 2) for part in parts), 1 / math.sqrt(3))
    return y.swapaxes(1, 2).reshape(x.shape) @ w["fc_weight"] + w["fc_bias"]


IMAGE, SEQUENCE = (2, 5, 6), (1, 4, 6)
POOL = "pooling2d; pool_size = 3,2; stride = 2,2; padding = 1,1; pooling = "
POOLED = {"taps": (3, 2), "strides": (2, 2), "pads": ((1, 1), (1, 1)), "filler": np.nan}
ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "softmax": softmax,
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "selu": lambda x: 1.05070098 * np.where(x > 0, x, 1.67326324 * np.expm1(x)),
    "softplus": lambda x: np.logaddexp(0, x),
    "swish": lambda x: x * sigmoid(x),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
    "tanh_gelu": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "sigmoid_gelu": lambda x: x * sigmoid(1.702 * x),
}
CASES = [
    *(
        (IMAGE, [f"activation; activation = {name}"], lambda x, _, f=f: f(x))
        for name, f in ACTIVATIONS.items()
    ),
    (
        IMAGE,
        ["conv2d; filters = 3; kernel_size = 2,3; stride = 2,1; padding = same"],
        lambda x, w: convolved(x, w, strides=(2, 1), pads=((0, 1), (1, 1))),
    ),
    (
        IMAGE,
        ["conv2d; filters = 3; kernel_size = 2,2; dilation = 2,2; padding = 0,1,2,0"],
        lambda x, w: convolved(x, w, dilation=2, pads=((0, 1), (2, 0))),
    ),
    (
        (2, 1, 9),
        ["conv1d; filters = 3; kernel_size = 3; padding = causal"],
        lambda x, w: convolved(x, w, pads=((0, 0), (2, 0))),
    ),
    (IMAGE, ["depthwiseconv2d; filters = 4; kernel_size = 2,3"], depthwise),
    (
        IMAGE,
        ["conv2dtranspose; filters = 3; kernel_size = 3,3; stride = 2,2; padding = 1"],
        transposed,
    ),
    (IMAGE, [POOL + "max"], lambda x, _: np.nanmax(windows(x, **POOLED), (4, 5))),
    (IMAGE, [POOL + "average"], lambda x, _: np.nanmean(windows(x, **POOLED), (4, 5))),
    (IMAGE, ["pooling2d; pooling = global_max"], lambda x, _: x.max((2, 3))),
    (IMAGE, ["pooling2d; pooling = global_average"], lambda x, _: x.mean((2, 3))),
    (IMAGE, ["upsample2d; kernel_size = 2,3"], lambda x, _: x.repeat(2, 2).repeat(3, 3)),
    (IMAGE, ["upsample2d; kernel_size = 2,2; upsample = bilinear"], lambda x, _: stretched(x)),
    (
        IMAGE,
        ["batch_normalization"],
        lambda x, w: (
            normalised(x, (0, 2, 3)) * w["gamma"][:, None, None] + w["beta"][:, None, None]
        ),
    ),
    (
        SEQUENCE,
        ["batch_normalization"],
        lambda x, w: normalised(x, (0, 1, 2)) * w["gamma"] + w["beta"],
    ),
    (
        IMAGE,
        ["layer_normalization; axis = 1,3"],
        lambda x, w: normalised(x, (1, 3)) * w["gamma"] + w["beta"],
    ),
    (
        IMAGE,
        ["fully_connected; unit = 4; lora_rank = 2"],
        lambda x, w: x @ (w["weight"] + w["loraA"] @ w["loraB"]) + w["bias"],
    ),
    *(
        (SEQUENCE, [f"{kind}; unit = 3"], lambda x, w, kind=kind: recurred(kind, x, w)[:, :, -1])
        for kind in ("rnn", "gru", "lstm")
    ),
    (SEQUENCE, ["lstm; unit = 3; bidirectional = true; return_sequences = true"], both_ways),
    (SEQUENCE, ["attention; input_layers = first, first"], lambda x, _: attended(x, x, x)),
    (
        SEQUENCE,
        ["attention; input_layers = first, first; scaled_dot_product = true; causal_mask = true"],
        lambda x, _: attended(x, x, x, 1 / math.sqrt(6), np.triu(np.full((4, 4), -1e30), 1)),
    ),
    (SEQUENCE, ["multi_head_attention; input_layers = first, first, first; num_heads = 2"], heads),
    (
        IMAGE,
        ["permute; direction = 1,3,2", "matmul; input_layers = first, a"],
        lambda x, _: x @ x.swapaxes(2, 3),
    ),
    (IMAGE, ["permute; direction = 3,1,2"], lambda x, _: x.transpose(0, 3, 1, 2)),
    (IMAGE, ["sin", "addition; input_layers = first, a, a"], lambda x, _: x + 2 * np.sin(x)),
    (IMAGE, ["cos", "subtract; input_layers = first, a", "negative"], lambda x, _: np.cos(x) - x),
    (IMAGE, ["pow; exponent = 3", "multiply; input_layers = first, a"], lambda x, _: x**4),
    (
        IMAGE,
        ["activation; activation = sigmoid", "sqrt", "divide; input_layers = first, b"],
        lambda x, _: x / np.sqrt(sigmoid(x)),
    ),
    (IMAGE, ["activation; activation = tanh", "tan"], lambda x, _: np.tan(np.tanh(x))),
    (
        IMAGE,
        ["split; axis = 3; split_number = 2", "concat; input_layers = a(1), a(0); axis = 2"],
        lambda x, _: np.concatenate([x[..., 3:], x[..., :3]], 2),
    ),
    (IMAGE, ["slice; axis = 2; start_index = 2; end_index = 5"], lambda x, _: x[:, :, 1:4]),
    (
        IMAGE,
        ["reshape; target_shape = 3:4:5", "reduce_sum; axis = 2"],
        lambda x, _: x.reshape(-1, 3, 4, 5).sum(2),
    ),
    (IMAGE, ["reduce_mean; axis = 1"], lambda x, _: x.mean(1)),
]


def scrambled(learner):
    random = np.random.default_rng(0)
    learner.set_weights(
        {name: random.normal(0, 0.5, w.shape) for name, w in learner.weights().items()}
    )
    return learner


def noise(*shape):
    return np.random.default_rng(shape).uniform(0, 1, shape).astype(np.float32)


def forward(formula, x, weights):
    own = {name[2:]: array for name, array in weights.items() if name.startswith("a:")}
    return formula(x @ weights["first:weight"] + weights["first:bias"], own)


@pytest.mark.parametrize(("shape", "layers", "formula"), CASES, ids=[case[1][0] for case in CASES])
def test_the_gradients_of_each_kind_of_layer(shape, layers, formula):
    learner, x = scrambled(Learner(describe(shape, *layers), "--train")), noise(3, *shape)
    label = noise(*forward(formula, x, learner.weights()).shape)
    prove_gradients(learner, [x, label], lambda w: LOSSES["mse"](forward(formula, x, w), label))


@pytest.mark.parametrize(
    ("loss", "layer", "kind"),
    [
        ("cross", "activation; activation = softmax", "cross-softmax"),
        ("cross", "activation; activation = sigmoid", "cross-sigmoid"),
        ("cross_softmax", "identity", "cross-softmax"),
        ("none", "cross_sigmoid", "cross-sigmoid"),
    ],
)
def test_the_files_loss_is_used(loss, layer, kind):
    learner, x = Learner(describe((1, 1, 5), layer, loss=loss), "--train"), noise(3, 1, 1, 5)
    prove_gradients(learner, [x, x], lambda w: LOSSES[kind](forward(lambda y, _: y, x, w), x))


def test_an_embedding_learns_the_rows_that_it_looks_up():
    text = (
        "[Model]\nbatch_size=2\nloss=mse\n[a]\ntype=embedding\ninput_shape=3\nin_dim=7\nout_dim=4\n"
    )
    learner, label = Learner(write("model.ini", text), "--train"), noise(2, 3, 4)
    words = np.array([[0, 6, 2], [2, 2, 5]], np.int32)
    prove_gradients(
        learner, [words, label], lambda w: LOSSES["mse"](w["a:Embedding"][words], label)
    )


def test_running_statistics_follow_the_batch_and_serve_inference():
    source, x = describe(IMAGE, "batch_normalization; momentum = 0.75"), noise(3, *IMAGE)
    learner = Learner(source, "--train")
    before = forward(lambda y, _: y, x, learner.weights())
    learner.run(x, x)
    w = learner.weights()
    np.testing.assert_allclose(w["a:moving_mean"], before.mean((0, 2, 3)) / 4, 1e-4)
    np.testing.assert_allclose(w["a:moving_variance"], 0.75 + before.var((0, 2, 3)) / 4, 1e-4)
    model = Learner(source)
    model.set_weights(w)
    y = np.moveaxis(forward(lambda y, _: y, x, w), 1, 3)
    y = (y - w["a:moving_mean"]) / np.sqrt(w["a:moving_variance"] + 0.001) * w["a:gamma"] + w[
        "a:beta"
    ]
    np.testing.assert_allclose(model.run(x), np.moveaxis(y, 3, 1).ravel(), atol=1e-5)


def test_dropout_has_its_rate_and_the_same_masks_in_parts():
    source, x = describe((1, 1, 64), "dropout; dropout_rate = 0.25", batch=16), noise(16, 64)
    histories = []
    for parts in (1, 4):
        learner = Learner(source, "--train", f"--parts={parts}")
        learner.set_weights({"first:weight": np.zeros((64, 64)), "first:bias": np.ones(64)})
        results = [learner.gradients(x, 0 * x) for _ in range(3)]
        histories.append([float(loss) for loss, _ in results])
        for loss, gradients in results:  # Only with the forward pass's mask.
            assert gradients["first:bias"].sum() == pytest.approx(2 * loss, 1e-4)
    assert histories[0] == pytest.approx([1 / 0.75] * 3, 0.06)
    assert len(set(histories[0])) == 3
    assert histories[1] == pytest.approx(histories[0], 1e-5)


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ("channel_shuffle; split_number = 2", "'a' (channel_shuffle)"),
        ("fully_connected; unit = 2; weight_decay = 0.1", "[a]: weight_decay = 0.1 cannot"),
        ("lstm; unit = 2; recurrent_activation = tanh", "recurrent_activation = tanh cannot"),
        ("pow; exponent = two", "exponent = two cannot"),
        ("kld", "only mse and cross entropy"),
    ],
)
def test_what_only_plans_is_refused_by_name(layer, cause):
    source = describe(SEQUENCE, layer)
    snugfit("plan", source, "--train")
    assert cause in refusal("compile", source, "--train", "-o", "net.c")
    assert not Path("net.c").exists()


@pytest.mark.parametrize("setting", ["learning_rate = 1e999", "learning_rate = 0", "beta1 = 1"])
def test_an_optimiser_out_of_range_is_refused(setting):
    layers = "[dense]\ntype = fully_connected\ninput_shape = 1:1:4\nunit = 2\n"
    Path("m.ini").write_text(f"[Model]\nloss = mse\n[Optimizer]\ntype = adam\n{setting}\n{layers}")
    assert setting in refusal("compile", "m.ini", "--train", "-o", "net.c")
