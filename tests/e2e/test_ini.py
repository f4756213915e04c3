"""NNTrainer's .ini models, as the forward graphs that `snugfit convert` writes."""

import csv
import math
import os
import random
import re
from pathlib import Path

import pytest

from command import (
    BAD_INPUT,
    DONE,
    EXAMPLE_MODEL,
    ROOT,
    arena_of,
    attempt,
    plan_of,
    read_json,
    refusal,
    snugfit,
    write,
)
from damage import MUTATIONS, damaged_syntax
from tflite_builder import Model

EXAMPLE = (ROOT / "examples" / "digits.ini").read_text()


def ini(*sections):
    """A section is its name and then its properties, with spaces between."""
    return "".join(
        f"[{name}]\n" + "".join(f"{p}\n" for p in rest) for name, *rest in map(str.split, sections)
    )


def graph_of(source, *options):
    path = source if isinstance(source, Path) else write("model.ini", source)
    snugfit("convert", path, "-o", "graph.json", *options)
    graph = read_json("graph.json")
    return {t["name"]: t for t in graph["tensors"]}, {op["name"]: op for op in graph["ops"]}


def of_kind(tensors, kind):
    return {name: t["shape"] for name, t in tensors.items() if t.get("kind") == kind}


def one_layer(shapes, properties):
    return ini("Model batch_size=2", f"l input_shape={shapes} type={properties}")


GATES = {"weight_ih": 7 * 12, "weight_hh": 3 * 12}
HEADS = {"query_fc_weight": 64, "key_fc_weight": 48, "value_fc_weight": 24, "fc_weight": 32}
LAYERS = [
    ("3:4:5", "fully_connected unit=7", "3:4:7", {"weight": 35, "bias": 7}),
    ("5", "fully_connected unit=7 disable_bias=true", "1:1:7", {"weight": 35}),
    (
        "5",
        "fully_connected unit=7 lora_rank=2",
        "1:1:7",
        {"weight": 35, "bias": 7, "loraA": 10, "loraB": 14},
    ),
    ("3:9:8", "conv2d filters=4 kernel_size=3,2", "4:7:7", {"filter": 72, "bias": 4}),
    ("1:9:8", "conv2d filters=1 kernel_size=3,3 stride=2,3 padding=same", "1:5:3", None),
    ("1:9:8", "conv2d filters=1 kernel_size=3,3 dilation=2,3 padding=1", "1:7:4", None),
    ("1:9:8", "conv2d filters=1 kernel_size=1,1 padding=1,2", "1:11:12", None),
    ("1:9:8", "conv2d filters=1 kernel_size=1,1 padding=0,1,2,4", "1:10:14", None),
    ("3:1:9", "conv1d filters=2 kernel_size=4 padding=1,0", "2:1:7", {"filter": 24, "bias": 2}),
    ("3:1:9", "conv1d filters=2 kernel_size=4 padding=causal", "2:1:9", None),
    ("3:5:5", "depthwiseconv2d filters=6 kernel_size=3,3", "6:3:3", {"filter": 54, "bias": 6}),
    ("3:4:5", "conv2dtranspose filters=2 kernel_size=3,3 stride=2,2 padding=1", "2:7:9", None),
    ("3:9:8", "pooling2d pooling=average pool_size=2,3", "3:8:6", {}),
    ("3:9:8", "pooling2d pooling=global_max", "3:1:1", {}),
    ("3:2:4", "upsample2d upsample=nearest kernel_size=2,3", "3:4:12", {}),
    (
        "1:4:5",
        "batch_normalization",
        "1:4:5",
        dict.fromkeys(["gamma", "beta", "moving_mean", "moving_variance"], 5),
    ),
    ("3:4:5", "layer_normalization axis=1,3", "3:4:5", {"gamma": 15, "beta": 15}),
    ("1:1:4", "embedding in_dim=9 out_dim=3", "1:4:3", {"Embedding": 27}),
    ("1:5:7", "lstm unit=3", "1:1:3", {**GATES, "bias_ih": 12, "bias_hh": 12}),
    (
        "1:5:7",
        "lstm unit=3 bidirectional=true return_sequences=true disable_bias=true",
        "1:5:6",
        GATES | {f"reverse_{k}": v for k, v in GATES.items()},
    ),
    (
        "1:5:7",
        "gru unit=3 integrate_bias=true",
        "1:1:3",
        {"weight_ih": 63, "weight_hh": 27, "bias_h": 9},
    ),
    ("1:5:7", "rnn unit=3 disable_bias=true", "1:1:3", {"weight_ih": 21, "weight_hh": 9}),
    ("1:5:7", "lstm unit=3 return_sequences=true max_timestep=9", "1:9:3", None),
    ("1:5:8,1:3:6,1:3:6", "multi_head_attention", "1:5:8", None),
    ("[1:9:8]", "conv2d filters=1 kernel_size=[3,2] weight_dtype=FP32", "1:7:7", None),
    ("5", "fully_connected unit=7 name=other", "1:1:7", {"weight": 35, "bias": 7}),
    ("3:4:5", "reshape target_shape=-1:1:1", "1:1:60", {}),
    ("1:5:8,1:3:8", "attention", "1:5:8", {}),
    (
        "1:5:8,1:3:6,1:3:6",
        "multi_head_attention num_heads=2 projected_value_dim=2 disable_bias=true",
        "1:5:8",
        HEADS,
    ),
    ("1:5:8", "positional_encoding max_timestep=9", "1:5:8", {"positional_encoding": 72}),
    ("2:3:4,2:4:5", "matmul", "2:3:5", {}),
    ("6", "centroid_knn num_class=4", "1:1:4", {"map": 24, "num_samples": 4}),
    ("3:4:5,3:1:1", "multiply", "3:4:5", {}),
    ("3:4:5", "flatten", "1:1:60", {}),
    ("3:4:5", "flatten end_dimension=2", "1:12:5", {}),
    ("3:4:5", "reshape target_shape=6:10", "1:6:10", {}),
    ("3:4:5", "reshape target_shape=-1", "1:1:60", {}),
    ("3:4:5", "permute direction=2,3,1", "4:5:3", {}),
    ("3:4:5,3:4:2", "concat", "3:4:7", {}),
    ("1:4:5,2:4:5", "concat", "3:4:5", {}),
    ("3:4:5", "slice axis=3 start_index=2 end_index=5", "3:4:3", {}),
    ("3:4:5", "reduce_mean axis=2", "3:1:5", {}),
    ("3:4:5", "preprocess_flip flip_direction=horizontal", "3:4:5", {}),
    ("3:4:5", "identity activation=swish flatten=true", "1:1:60", {}),
]


@pytest.mark.parametrize(("shapes", "properties", "output", "weights"), LAYERS)
def test_a_layer_has_its_shape_and_weights(shapes, properties, output, weights):
    tensors, ops = graph_of(one_layer(shapes, properties))
    assert list(of_kind(tensors, "output").values()) == [[2, *map(int, output.split(":"))]]
    found = {name[2:]: math.prod(shape) for name, shape in of_kind(tensors, "constant").items()}
    assert weights is None or found == weights
    assert all(t["bytes"] == 4 * math.prod(t["shape"]) for t in tensors.values())
    assert all(op["is"] and op["source"] == "model.ini:3" for op in ops.values())
    snugfit("plan", "model.ini")


def test_the_example_has_kinds_and_costs_and_needs_two_images():
    tensors, ops = graph_of(EXAMPLE)
    assert " ".join(op["is"] for op in ops.values()) == (
        "convolution batch_norm activation convolution add activation max_pool reshape dropout "
        "dense softmax"
    )
    assert ops["branch"]["flops"] == 2 * 32 * 16 * 28 * 28 * 16 * 9
    assert ops["classes"]["flops"] == 2 * 32 * 16 * 14 * 14 * 10
    assert ops["sum"]["inputs"] == ["norm/activation:out0", "branch:out0"]
    assert [n for n, t in tensors.items() if t.get("frozen")] == [
        "norm:moving_mean",
        "norm:moving_variance",
    ]
    assert arena_of(plan_of("model.ini")) == 2 * 4 * 32 * 16 * 28 * 28


@pytest.mark.parametrize(
    "saved",
    [
        EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        EXAMPLE.replace("\n", "\r").encode("utf-16"),
        EXAMPLE.upper(),
        EXAMPLE.replace("\n", "\t# a = [note]\n").replace("# A", "; A"),
        re.sub(r"= (.*)", r'="\1" ; quoted', EXAMPLE),
        EXAMPLE.replace(" = ", "\xa0=\xa0").rstrip(),
        EXAMPLE.replace("unit = 10\n", "unit = 3\nunit = 10\n"),
        EXAMPLE.replace("softmax", "\\\n  softmax"),
    ],
    ids=["windows", "utf-16", "upper", "comments", "quotes", "spaces", "repeated", "continued"],
)
def test_it_reads_the_same_however_it_was_saved(saved):
    assert graph_of(saved) == graph_of(EXAMPLE)


def test_it_is_known_by_its_content():
    assert plan_of("-", stdin=EXAMPLE.encode()) == plan_of(write("model.ini", EXAMPLE))


def test_layers_may_come_in_any_order_and_unread_ones_are_outputs():
    tensors, ops = graph_of(
        ini(
            "late type=addition input_layers=cut(1),fork(5),cut(1)",
            "cut type=split axis=3 split_number=2 input_shape=8",
            "fork type=multiout",
            "side type=negative",
        )
    )
    assert ops["late"]["inputs"] == ["cut:out1", "cut:out0", "cut:out1"]
    assert set(of_kind(tensors, "output")) == {"late:out0", "side:out0"}
    snugfit("plan", "model.ini")


@pytest.mark.parametrize(("batch", "copies"), [(1, 1), (2, 2)])
def test_parts_are_views_only_where_they_lie_end_to_end(batch, copies):
    text = ini(f"Model batch_size={batch}", "l type=concat axis=3 input_shape=10,6")
    assert arena_of(plan_of(write("model.ini", text))) == copies * batch * 16 * 4


def test_only_what_reaches_an_embedding_unchanged_is_whole_numbers():
    tensors, _ = graph_of(
        ini(
            "ids type=split axis=3 input_shape=2",
            "a type=embedding in_dim=4 out_dim=4",
            "b type=embedding in_dim=4 out_dim=4 input_layers=ids(1)",
            "mixed type=flatten input_shape=3",
            "c type=embedding in_dim=4 out_dim=4",
            "d type=negative input_layers=mixed",
        )
    )
    whole = {name for name, t in tensors.items() if t["type"] == "int32"}
    assert whole == {"ids:input0", "ids:out0", "ids:out1"}


@pytest.mark.parametrize(("terms", "overwritten"), [("a,b,c", "ab"), ("a,b,a", "b")])
def test_a_long_sum_overwrites_only_what_its_first_step_uses_up(terms, overwritten):
    inputs = [f"{name} type=input input_shape=4" for name in "abc"]
    _, ops = graph_of(ini(*inputs, f"sum type=addition input_layers={terms}"))
    assert ops["sum"]["inplace"] == [["sum:out0", f"{name}:input0"] for name in overwritten]


@pytest.mark.parametrize(("distribute", "width"), [("false", 3 * 4), ("true", 4)])
def test_a_distributed_layer_is_not_flattened(distribute, width):
    dense = "type=fully_connected unit=4"
    first = f"a {dense} input_shape=1:3:5 flatten=true distribute={distribute}"
    tensors, _ = graph_of(ini(first, f"b {dense}"))
    assert math.prod(tensors["b:weight"]["shape"]) == width * 4


def test_an_input_layer_with_no_shape_follows_the_layer_before():
    _, ops = graph_of(ini("a type=negative input_shape=4", "b type=input", "c type=negative"))
    assert ops["c"]["inputs"] == ["a:out0"]


@pytest.mark.parametrize(
    ("loss", "added"), [("cross_softmax", ["softmax"]), ("cross_sigmoid", ["sigmoid"]), ("mse", [])]
)
def test_a_loss_gives_the_same_forward_pass_in_the_model_and_as_a_layer(loss, added):
    layer = "a type=negative input_shape=4 activation=relu"
    for text in (
        ini(f"Model loss={loss}", layer),
        ini(f"Model loss={loss}", layer, f"b type={loss}"),
    ):
        assert [op["type"] for op in graph_of(text)[1].values()] == ["negative", "relu", *added]


def test_shared_weights_exist_once():
    dense = "type=fully_connected unit=4"
    tensors, ops = graph_of(
        ini(f"a {dense} input_shape=4 trainable=false", f"b {dense} shared_from=A")
    )
    assert list(of_kind(tensors, "constant")) == ops["b"]["inputs"][1:] == ["a:weight", "a:bias"]
    assert tensors["a:weight"]["frozen"]


def test_weights_are_shared_along_a_chain_of_later_layers():
    dense = "type=fully_connected unit=4"
    layers = f"a {dense} input_shape=4 shared_from=b", f"b {dense} shared_from=c", f"c {dense}"
    assert list(of_kind(graph_of(ini(*layers))[0], "constant")) == ["c:weight", "c:bias"]


def test_backbones_are_found_beside_the_file_that_names_them():
    Path("models/parts").mkdir(parents=True)
    dense = "type=fully_connected unit=4"
    write("models/parts/inner.ini", ini("Model batch_size=9", f"a {dense} input_shape=6"))
    write("models/parts/outer.ini", ini("inner backbone=inner.ini", f"b {dense}"))
    top = ini("Model batch_size=2", "base backbone=parts/outer.ini trainable=false", f"c {dense}")
    tensors, ops = graph_of(write("models/top.ini", top))
    assert [tensors[f"{name}:weight"].get("frozen", False) for name in "abc"] == [True, True, False]
    assert ops["a"]["source"] == "models/parts/inner.ini:3"
    assert of_kind(tensors, "output") == {"c:out0": [2, 1, 1, 4]}
    assert "a pipe cannot have a backbone" in refusal("plan", "-", stdin=top.encode())
    write("models/parts/inner.ini", ini(f"a {dense}"))
    assert "models/parts/inner.ini:1:2: [a]: input_shape is missing" in refusal(
        "plan", "models/top.ini"
    )


def test_only_an_included_file_needs_no_name_for_its_section():
    write("inner.ini", one_layer("5", "fully_connected unit=7"))
    assert list(graph_of("[]\nbackbone = inner.ini\n")[1]) == ["l"]
    assert "has no name" in refusal("plan", write("model.ini", "[]\ntype = input\n"))


def test_a_tflite_backbone_is_one_operator():
    model = Model()
    image, features = (
        model.main.input(model.main.tensor([1, 4, 5, 3], "float32")),
        model.main.tensor([1, 60], "float32"),
    )
    model.main.op("RELU", [image], [features])
    model.main.output(features)
    write("base.tflite", model.to_bytes())
    text = ini("Model batch_size=2", "base backbone=base.tflite input_shape=4:5:3")
    tensors, ops = graph_of(text)
    assert of_kind(tensors, "output") == {"base:out0": [2, 1, 1, 60]}
    assert ops["base"]["flops"] == 120
    assert "backbone's own tensors" in snugfit("plan", "model.ini").stdout
    assert "takes 4:5:3, but is given 3:4:5" in refusal(
        "plan", write("model.ini", text.replace("4:5:3", "3:4:5"))
    )
    write("base.tflite", EXAMPLE_MODEL.read_bytes())
    assert "must be float32" in refusal("plan", "model.ini")
    write("base.tflite", EXAMPLE_MODEL.read_bytes()[:99])
    assert "[base]: base.tflite: " in refusal("plan", "model.ini")


def test_backbones_may_not_loop_or_nest_without_end():
    write("a.ini", ini("x type=input input_shape=1", "b backbone=./b.ini"))
    write("b.ini", ini("a backbone=./a.ini"))
    assert "b.ini:2:10: [a]: the backbone ././a.ini includes itself" in refusal("plan", "a.ini")
    for depth in range(17):
        write(f"{depth}.ini", ini(f"next backbone={depth + 1}.ini"))
    write("17.ini", ini("x type=negative input_shape=1"))
    snugfit("plan", "1.ini")
    assert "nest more than 16 deep" in refusal("plan", "0.ini")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("= dropout\n", "= dropin\n", "43:8: [drop]: the layer type 'dropin' is unknown"),
        ("type = dropout", "", "42:2: [drop]: type is missing"),
        ("norm, branch", "norm, brunch", "32:22: [sum]: input_layers: there is no layer 'brunch'"),
        ("norm, branch", "norm(1)", "32:16: [sum]: layer 'norm' has no output 1"),
        ("norm, branch", "norm, pool", "35:2: [pool]: it reads 'sum', which depends on it"),
        ("norm, branch", "image, branch", "32:16: [sum]: input 2 is 16:28:28"),
        ("input_shape = 1:28:28", "", "9:2: [image]: input_shape is missing"),
        ("1:28:28", "1:0:28", "11:17: [image]: input_shape: '0' is not a whole number from 1"),
        ("1:28:28", "999999999:999999999:9", "is too large"),
        ("unit = 10", "units = 10", "48:1: [classes]: it has no property 'units'"),
        ("unit = 10", "unit = 1.5", "48:8: [classes]: unit: '1.5' is not a whole number"),
        ("unit = 10", "unit 10", "48:1: [classes]: expected [section] or key = value"),
        ("unit = 10", 'unit = "10', '48:8: [classes]: this " is never closed'),
        ("unit = 10", "unit = 10\ninput_layers = sum, drop", "it has 2, and the most is 1"),
        ("unit = 10", "unit = 10\nshared_from = stem", "layer 'stem' is of another type"),
        ("[branch]", "[branch]\nshared_from = stem", "need different shapes of it"),
        ("size = 2, 2", "size = 2", "38:13: [pool]: pool_size needs 2 numbers"),
        ("size = 2, 2", "size = 2, 29", "nothing is left of the input, 16:28:28"),
        ("0.25", "25", "44:16: [drop]: dropout_rate must be a number from 0 to 1"),
        ("softmax", "softest", "49:14: [classes]: the activation 'softest' is unknown"),
        ("[drop]", "[STEM]", "42:2: [STEM]: the layer at model.ini:13 has the same name"),
        ("[drop]", "[drop]\nbackbone = gone.ini", "43:12: [drop]: gone.ini: cannot open it"),
        ("batch_size", "batch", "3:1: [Model]: it has no property 'batch'"),
        ("loss = cross", "model_tensor_type = FP16-FP16", "it may be: fp32-fp32"),
        ("unit = 10", "unit = 10\nweight_dtype = QINT4", "it may be: fp32"),
        ("adam", "eve", "7:8: [Optimizer]: type cannot be 'eve'"),
        ("[Model]", "", "3:1: this property comes before any [section]"),
        (EXAMPLE, "[Model]", "1:1: no section describes a layer"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_has_a_place_and_a_cause(old, new, message):
    assert message in refusal("plan", write("model.ini", EXAMPLE.replace(old, new)))


def test_a_damaged_model_is_read_or_refused_with_a_place():
    texts = [EXAMPLE] * 4 + [one_layer(shapes, properties) for shapes, properties, *_ in LAYERS]
    for seed in range(MUTATIONS):
        chance = random.Random(seed)
        text = chance.choice(texts)
        for _ in range(chance.randint(1, 3)):
            number = chance.choice(list(re.finditer(r"\b\d+\b", text)))
            other = chance.choice([0, 1, 2, 7, 2**10, 2**30, 2**30, 2**64])
            text = f"{text[: number.start()]}{other}{text[number.end() :]}"
        text = damaged_syntax(text, chance) if chance.random() < 0.3 else text
        result = attempt("convert", write("model.ini", text), "-o", "graph.json")
        assert result.returncode in (DONE, BAD_INPUT), text
        assert result.returncode == DONE or re.search(r"model.ini:\d+:\d+: ", result.stderr), text


@pytest.mark.skipif("SNUGFIT_CORPUS" not in os.environ, reason="SNUGFIT_CORPUS is not set")
def test_the_corpus_has_the_weights_and_outputs_that_nntrainer_allocates():
    folder = Path(os.environ["SNUGFIT_CORPUS"], "ini")
    rows = list(csv.DictReader((folder / "lifetimes.tsv").read_text().splitlines(), delimiter="\t"))
    assert rows
    for name in {row["file"] for row in rows}:
        tensors, ops = graph_of(folder / name)
        requests = {row["tensor"]: row for row in rows if row["file"] == name}
        weights = {t for t, row in requests.items() if row["pool"] == "weight" and ":opt" not in t}
        outputs = {
            t for t in requests if re.fullmatch(r"[^/]+:out\d+", t) and t.split(":")[0] in ops
        }
        assert set(of_kind(tensors, "constant")) == weights
        assert outputs
        for tensor in weights | outputs:
            assert tensors[tensor]["bytes"] == int(requests[tensor]["bytes"]), (name, tensor)
