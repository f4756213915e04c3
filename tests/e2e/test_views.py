"""Required views and aliases, as a graph file states them."""

import json

import pytest

from command import ROOT, by_name, fault, plan_of, read_json, refusal, snugfit, write


def view(output, source, kind="alias", **more):
    way = {"kind": kind, "output": output, "input": source, "required": True}
    return {"name": output, "inputs": [source], "outputs": [output], "sharing": [way], **more}


def op(output, *inputs, **more):
    return {"name": output, "inputs": list(inputs), "outputs": [output], **more}


def graph_of(sizes, ops, **kinds):
    kinds = {"x": "input", "y": "output", **kinds}
    tensors = [{"name": n, "bytes": size, "kind": kinds.get(n, "")} for n, size in sizes.items()]
    return {"tensors": tensors, "ops": ops}


def summary(graph, *options):
    return json.loads(snugfit("plan", write("graph.json", graph), "--json", *options).stdout)


def broadcast():
    ops = [op("h", "x"), view("v", "h"), op("a", "x"), op("y", "a", "v")]
    return graph_of({"x": 1, "h": 10, "v": 5000, "a": 20, "y": 30}, ops)


def test_a_broadcast_costs_nothing_and_its_reader_is_given_the_base():
    assert summary(broadcast())["needed"] == 60
    plan = plan_of("graph.json")
    assert [step["op"] for step in plan["steps"]] == [0, 2, 3]
    assert [plan["buffers"][i]["name"] for i in plan["steps"][-1]["reads"]] == ["a", "h"]


def test_the_checker_keeps_the_base_of_an_alias_alive():
    plan = plan_of(write("graph.json", broadcast()), "--live-bytes")
    by_name(plan)["a"]["offset"] = by_name(plan)["h"]["offset"]
    by_name(plan)["y"]["offset"] = 100
    plan["memories"][0]["size"] = 200
    assert "'h' is corrupt" in fault("graph.json", write("bad.json", plan))


@pytest.mark.parametrize("kind", ["alias", "view"])
@pytest.mark.parametrize(("storage", "needed"), [("constant", 3), ("weight", 103)])
def test_a_view_of_a_constant_or_a_weight_is_free(kind, storage, needed):
    ops = [view("u", "t", "view"), view("t", "w", kind), op("y", "x", "u")]
    graph = graph_of({"x": 1, "w": 100, "t": 100, "u": 50, "y": 2}, ops, w=storage)
    assert summary(graph)["needed"] == needed


def test_the_reader_of_a_weights_alias_stays_before_the_update():
    ops = [view("t", "w"), op("y", "x", "t"), op("w", "x")]
    source = write("graph.json", graph_of({"x": 1, "w": 4, "t": 4, "y": 2}, ops, w="weight"))
    plan = plan_of(source)
    plan["steps"].reverse()
    for buffer in plan["buffers"]:
        buffer["lower"], buffer["upper"] = 0, 2
    assert "must wait for 'y'" in fault(source, write("bad.json", plan))


@pytest.mark.parametrize("kind", ["alias", "view"])
@pytest.mark.parametrize(("inputs", "needed"), [(["t"], 64), (["t", "x"], 128)])
def test_a_view_is_overwritten_only_if_read_under_one_name(kind, inputs, needed):
    ops = [view("t", "x", kind), op("y", *inputs, inplace=[["y", "t"]])]
    assert summary(graph_of({"x": 64, "t": 64, "y": 64}, ops))["needed"] == needed


@pytest.mark.parametrize("kind", ["alias", "view"])
def test_the_base_of_a_view_is_recomputed(kind):
    graph = read_json(ROOT / "examples" / "recompute.json")
    options = ["--recompute", "--capacity=2400"]
    plain = summary(graph, *options)
    for reader in graph["ops"]:
        reader["inputs"] = ["seen" if name == "skip" else name for name in reader["inputs"]]
    graph["tensors"].append({"name": "seen", "bytes": 1024})
    graph["ops"].append(view("seen", "skip", kind, flops=500))
    viewed = summary(graph, *options, "-o", "plan.json")
    assert viewed["needed"] == plain["needed"]
    assert viewed["recomputation"]["added_flops"] == plain["recomputation"]["added_flops"] > 0
    snugfit("check", "graph.json", "plan.json", "--keep-order", *options)


def test_an_arena_still_reuses_the_rest_of_a_slices_base():
    ops = [view("s", "x", "view"), op("y", "s")]
    graph = graph_of({"x": 100, "s": 10, "y": 90}, ops)
    assert summary(graph)["needed"] == 100
    assert summary(graph, "--live-bytes")["needed"] == 190


def test_aliases_survive_conversion_and_go_with_training_and_targets():
    graph = broadcast()
    for maker in graph["ops"]:
        maker["is"] = "add"
    snugfit("convert", write("graph.json", graph), "-o", "again.json")
    again = read_json("again.json")
    assert again["ops"][1]["sharing"][0]["kind"] == "alias"
    assert again["ops"][3]["inputs"] == ["a", "v"]
    assert again["tensors"][2] == {"name": "v", "bytes": 5000}
    assert summary(graph, "--target", ROOT / "targets" / "stm32h743.json")["needed"] < 5000
    graph["tensors"].append({"name": "w", "bytes": 8, "kind": "constant", "type": "float32"})
    graph["ops"][0] |= {"inputs": ["x", "w"], "is": "dense"}
    assert summary(graph, "--train")["needed"] < 5000


@pytest.mark.parametrize(
    ("ops", "reason"),
    [
        ([view("v", "y"), view("y", "v")], "view of itself"),
        ([view("v", "x"), op("v", "x"), op("y", "v")], "cannot be an output of"),
        ([view("v", "x"), view("v", "x"), op("y", "v")], "written twice"),
        ([view("x", "v"), op("v"), op("y", "v")], "cannot be an input of"),
        ([view("v", "x", effects=True), op("y", "v")], "may do nothing else"),
        ([view("v", "x"), op("y", "v", after=[0])], "no control edge"),
        ([view("v", "x"), view("y", "v", "overwrite")], "another size than its base"),
        ([view("v", "x"), view("y", "x", "overwrite", inputs=["v"])], "no operand"),
    ],
)
def test_an_alias_that_makes_no_sense_is_refused(ops, reason):
    assert reason in refusal("plan", write("graph.json", graph_of({"x": 4, "v": 8, "y": 8}, ops)))
