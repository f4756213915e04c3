"""Compiled training steps of ONNX and TFLite models: gradients, optimisers, parts and reruns."""

import random
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from command import EXAMPLE_MODEL, NO, ROOT, plan_of, refusal, snugfit, write
from compiled_onnx import run_once, session_of
from learner import LOSSES, Learner, prove_gradients
from onnx_layers import LAYERS, Net, classifier, layer
from operators import FLOAT, OPERATORS, Maker, add_operator
from tflite_builder import AlignedBuffer, Model

# The standard's own code has these only in 32 bits, or not at all. ONNX Runtime stands in.
COARSE = ["Erf", "Gelu", "GroupNormalization", "LSTM both ways", "GlobalMaxPool"]


def saved(model):
    return write("model.onnx", model.SerializeToString())


def forward_of(model, feeds, is_coarse=False):
    """A function from weights to the output."""
    kind = np.float32 if is_coarse else np.float64

    def widened(array):
        return array.astype(kind) if array.dtype.kind == "f" else array

    def evaluator_with(weights):
        copy = onnx.ModelProto.FromString(model.SerializeToString())
        for tensor in copy.graph.initializer:
            array = weights.get(tensor.name, numpy_helper.to_array(tensor))
            tensor.CopyFrom(numpy_helper.from_array(widened(array), tensor.name))
        return session_of(copy) if is_coarse else ReferenceEvaluator(copy)

    # The standard's evaluator is slow to make, and lets what is fed replace its weights.
    reference = None if is_coarse else evaluator_with({})

    def forward(weights):
        evaluator = reference or evaluator_with(weights)
        fed = feeds | weights if reference else feeds
        return evaluator.run(None, {name: widened(x) for name, x in fed.items()})[0]

    return forward


def labels_for(output):
    return np.random.default_rng(1).uniform(0, 1, output.shape).astype(np.float32)


@pytest.mark.parametrize("name", LAYERS)
def test_the_gradients_of_each_kind_of_layer(name):
    model, feeds = layer(name)
    forward = forward_of(model, feeds, name in COARSE)
    label = labels_for(forward({}))
    learner = Learner(saved(model), "--train", "--loss=mse")
    precision = {"steps": (2e-3,), "slack": 1e-2} if name in COARSE else {}
    prove_gradients(
        learner, [*feeds.values(), label], lambda w: LOSSES["mse"](forward(w), label), **precision
    )


@pytest.mark.parametrize(
    ("ending", "loss"),
    [("Softmax", "cross-softmax"), ("LogSoftmax", "cross-softmax"), ("Sigmoid", "cross-sigmoid")],
)
@pytest.mark.parametrize("is_in_model", [False, True])
def test_cross_entropy_is_asked_for_or_follows_from_the_last_function(ending, loss, is_in_model):
    n = Net()
    scores = n.image()
    forward = forward_of(n.ending_in(scores), n.feeds)
    model = n.ending_in(n.add(ending, scores) if is_in_model else scores)
    learner = Learner(saved(model), "--train", *([] if is_in_model else [f"--loss={loss}"]))
    label = labels_for(forward({}))
    prove_gradients(learner, [*n.feeds.values(), label], lambda w: LOSSES[loss](forward(w), label))


def test_a_step_starts_from_the_files_weights_and_leaves_frozen_ones_in_flash():
    model, feeds = layer("Flatten")
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    learner = Learner(saved(model), "--train")
    assert sorted(learner.names) == sorted(stored)
    for name, array in learner.weights().items():
        np.testing.assert_array_equal(array, stored[name])
    head = Learner("model.onnx", "--train", "--freeze=in[12]")
    assert head.names == ["in3", "in4"]
    assert sum(head.sizes) < sum(learner.sizes)
    forward = forward_of(model, feeds)
    label = labels_for(forward({}))
    prove_gradients(head, [*feeds.values(), label], lambda w: LOSSES["mse"](forward(w), label))


@pytest.mark.parametrize("optimizer", ["momentum", "adam"])
def test_an_optimiser_follows_its_formula(optimizer):
    model, feeds = layer("residual")
    inputs = [*feeds.values(), labels_for(np.empty((2, 4, 5, 6)))]
    plain = Learner(saved(model), "--train")
    learner = Learner("model.onnx", "--train", f"--optimizer={optimizer}", "--learning-rate=0.02")
    first, second = dict.fromkeys(plain.names, 0), dict.fromkeys(plain.names, 0)
    for step in range(1, 5):
        before = learner.weights()
        plain.set_weights(before)
        learner.run(*inputs)
        for name, gradient in plain.gradients(*inputs)[1].items():
            change = first[name] = 0.9 * first[name] + gradient
            second[name] = 0.999 * second[name] + 0.001 * gradient**2
            if optimizer == "adam":
                change = (
                    0.1
                    * change
                    / (1 - 0.9**step)
                    / (np.sqrt(second[name] / (1 - 0.999**step)) + 1e-8)
                )
            np.testing.assert_allclose(
                learner.weights()[name], before[name] - 0.02 * change, atol=2e-5
            )


def training_case(batch):
    model, feeds = classifier(side=8, batch=batch)
    return saved(model), [*feeds.values(), np.eye(5, dtype=np.float32)[np.arange(batch) % 5]]


def history(learner, inputs):
    return [float(learner.run(*inputs)) for _ in range(6)]


def test_a_step_learns_in_its_planned_bytes_and_alike_in_fewer():
    source, inputs = training_case(12)
    options = ["--train", "--optimizer=adam", "--learning-rate=0.003"]
    whole = Learner(source, *options, "--whole-tensors")
    losses, most = history(whole, inputs), sum(whole.sizes)
    assert losses[-1] < 0.95 * losses[0]
    assert most <= 1.02 * sum(m["size"] for m in plan_of(source, *options[:2])["memories"])

    parted = Learner(source, *options, f"--capacity={most // 2}")
    assert " parts" in parted.summary
    assert sum(parted.sizes) <= most // 2
    np.testing.assert_allclose(history(parted, inputs), losses, 1e-4)

    capacity = most * 19 // 20
    rerun = Learner(source, *options, "--parts=1", "--recompute", f"--capacity={capacity}")
    assert "again" in rerun.summary
    assert sum(rerun.sizes) <= capacity
    assert history(rerun, inputs) == losses
    snugfit("compile", source, *options, "--capacity=1000", expect=NO)


def test_frozen_layers_run_by_rows():
    source, inputs = training_case(2)
    options = ["--train", "--freeze=in?", "--freeze=in1[0-4]"]
    whole, streamed = Learner(source, *options, "--whole-tensors"), Learner(source, *options)
    assert "run by rows" in streamed.summary
    assert sum(streamed.sizes) < 0.75 * sum(whole.sizes)
    np.testing.assert_allclose(history(streamed, inputs), history(whole, inputs), 1e-5)


def test_a_model_for_one_sample_trains_on_a_batch():
    source, inputs = training_case(4)
    losses = history(Learner(source, "--train"), inputs)
    single = classifier(side=8, batch=4)[0]
    single.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    single.graph.ClearField("value_info")
    single.graph.output[0].ClearField("type")
    assert history(Learner(saved(single), "--train", "--batch=4"), inputs) == losses


def test_a_step_passes_the_sanitizers_and_its_self_test():
    learner = Learner(ROOT / "examples" / "digits.ini", "--train", "--batch=2", "--self-test")
    inputs = [labels_for(np.empty(shape)) for shape in [(2, 784), (2, 10)]]
    assert np.frombuffer(run_once(inputs), np.float32)[0] == pytest.approx(
        float(learner.run(*inputs)), 1e-5
    )
    memory = "_Alignas(16) char a[NET_ARENA_BYTES], s[NET_STATE_BYTES];"
    write("main.c", f'#include "net.h"\n{memory} int main(void) {{ return net_self_test(a, s); }}')
    subprocess.run("cc main.c net.c net_test.c -lm -o test && ./test", shell=True, check=True)


UNTRAINED = "CEIL FLOOR ROUND L2_NORMALIZATION QUANTIZE CAST FLOOR_DIV FLOOR_MOD ADD_N L2_POOL_2D"
UNTRAINED += " UNIDIRECTIONAL_SEQUENCE_LSTM SignalRfft"
TFLITE_LAYERS = [
    name
    for name, (_, types) in OPERATORS.items()
    if FLOAT in types and name not in UNTRAINED.split()
]


@pytest.mark.parametrize("name", TFLITE_LAYERS)
def test_a_tflite_layer_has_the_loss_and_the_gradients_of_the_interpreter(name):
    model, values = Model(), np.random.default_rng(0)
    maker = Maker(model.main, random.Random(name))
    image = model.main.input(model.main.tensor((2, 6, 7, 3)))
    outputs = add_operator(maker, name, add_operator(maker, "CONV_2D", image)[0])
    model.main.output(*outputs)
    for number, tensor in enumerate(model.main.table.tensors):
        tensor.name = f"t{number}"
    inputs = [
        values.normal(0, 1, model.main.table.tensors[i].shape).astype(FLOAT)
        for i in model.main.table.inputs
    ]
    labels = [labels_for(np.empty(output.shape)) for output in outputs]

    def loss_of(weights):
        for key, array in weights.items():
            buffer = model.main.table.tensors[int(key[1:])].buffer
            model.root.buffers[buffer] = AlignedBuffer(array.astype(FLOAT).tobytes())
        interpreter = Interpreter(model_content=model.to_bytes())
        interpreter.allocate_tensors()
        for index, given in zip(model.main.table.inputs, inputs, strict=True):
            interpreter.set_tensor(index, given)
        interpreter.invoke()
        made = [interpreter.get_tensor(output.index).astype(np.float64) for output in outputs]
        return sum(map(LOSSES["mse"], made, labels))

    learner = Learner(write("model.tflite", model.to_bytes()), "--train", "--loss=mse")
    prove_gradients(learner, inputs + labels, loss_of, steps=(1e-5, 3e-4), slack=2e-2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([EXAMPLE_MODEL, "--train"], "float"),
        ([ROOT / "examples" / "digits.ini", "--train", "--parts=2"], "(batch_normalization)"),
        ([ROOT / "examples" / "digits.ini", "--train", "--parts=5"], "no 5 equal parts"),
        ([ROOT / "examples" / "digits.ini", "--train", "--loss=mse"], "another loss"),
        ([ROOT / "examples" / "digits.ini", "--train", "--feed-rows"], "fed by rows"),
        ([ROOT / "examples" / "digits.ini", "--parts=2"], "go with --train"),
    ],
)
def test_what_cannot_be_trained_is_named_and_nothing_is_written(arguments, cause):
    assert cause in refusal("compile", *arguments, "-o", "net.c")
    assert not list(Path().iterdir())


def test_a_part_of_a_sigmoid_is_not_taken_for_logits():
    n = Net()
    model = n.ending_in(n.add("Slice", n.add("Sigmoid", n.sequence()), [0], [2], [2]))
    forward = forward_of(model, n.feeds)
    label = labels_for(forward({}))
    learner = Learner(saved(model), "--train")
    prove_gradients(learner, [*n.feeds.values(), label], lambda w: LOSSES["mse"](forward(w), label))
    asked = ["model.onnx", "--train", "--loss=cross-sigmoid", "-o", "other.c"]
    assert "not a part" in refusal("compile", *asked)


def test_a_weight_that_is_also_an_output_is_updated():
    n = Net()
    weight = n.weights(4, 4)
    model = n.ending_in(n.add("MatMul", n.input(4), weight), weight)
    snugfit("compile", saved(model), "--train", "-o", "net.c")
    assert "update_weights(&" in Path("net.c").read_text()


def test_parts_of_the_models_own_batch_may_not_mix_samples_either():
    n = Net()
    model = n.ending_in(n.add("Neg", n.add("Softmax", n.sequence(), axis=0)))
    asked = [saved(model), "--train", "--batch=4", "--parts=2", "-o", "net.c"]
    assert "along the batch" in refusal("compile", *asked)
