"""`snugfit check` passes what `plan` wrote, and names what is wrong with a spoilt plan."""

import pytest

from command import (
    EXAMPLE_CSV,
    EXAMPLE_GRAPH,
    EXAMPLE_MODEL,
    EXAMPLES,
    STORED,
    arena_of,
    by_name,
    fault,
    plan_of,
    read_json,
    refusal,
    snugfit,
    write,
)


@pytest.mark.parametrize("source", EXAMPLES)
def test_a_fresh_plan_is_sound_within_its_own_size_only(source):
    size = arena_of(plan_of(source))
    assert "sound" in snugfit("check", source, "plan.json", "--capacity", size).stdout
    assert "capacity" in fault(source, "plan.json", "--capacity", size - 1)
    assert "capacity" in fault(source, "plan.json", "--capacity", size, "--reserve", 1)


def collide(plan):
    by_name(plan)["update"]["offset"] = by_name(plan)["x"]["offset"]


def swap_steps(plan):
    plan["steps"][1:3] = reversed(plan["steps"][1:3])


def drop_step(plan):
    plan["steps"].pop()


def shrink_buffer(plan):
    by_name(plan)["hidden"]["size"] -= 1


def shrink_memory(plan):
    plan["memories"][0]["size"] -= 1


def read_another_buffer(plan):
    plan["steps"][2]["reads"] = plan["steps"][0]["reads"]


def rename_buffer(plan):
    by_name(plan)["hidden"]["name"] = "stranger"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (collide, ["step 2", "'update'", "'x'", "bytes ["]),
        (swap_steps, ["step 1", "down"]),
        (drop_step, ["no step", "add"]),
        (shrink_buffer, ["'hidden'", "4095"]),
        (shrink_memory, ["outside its memory"]),
        (read_another_buffer, ["step 2", "'active'"]),
        (rename_buffer, ["'stranger'"]),
    ],
)
def test_a_spoilt_plan_of_a_graph(spoil, words):
    plan = plan_of(EXAMPLE_GRAPH, "--algorithm=no-reuse")
    spoil(plan)
    message = fault(EXAMPLE_GRAPH, write("spoilt.json", plan))
    for word in ["spoilt.json", *words]:
        assert word in message


def test_a_collision_inside_a_region():
    plan = read_json(STORED / "plan-1.json")
    by_name(plan)["step_out"]["offset"] = by_name(plan)["step_wide"]["offset"]
    assert "step_wide" in fault(STORED / "graph-1.json", write("spoilt.json", plan))


def test_a_plan_of_buffers_is_judged_by_the_inputs_lifetimes():
    plan = plan_of(EXAMPLE_CSV)
    by_name(plan)["mask"].update(offset=by_name(plan)["edges"]["offset"], lower=90, upper=91)
    assert "'mask'" in fault(EXAMPLE_CSV, write("spoilt.json", plan))


def test_a_plan_of_buffers_must_place_each_once():
    plan = plan_of(EXAMPLE_CSV)
    first, *others = plan["buffers"]
    for buffers in (others, [first, *others, first]):
        assert first["name"] in fault(EXAMPLE_CSV, write("p.json", plan | {"buffers": buffers}))


def test_the_alignment_is_checked_on_request():
    plan_of(EXAMPLE_CSV)
    assert "no multiple" in fault(EXAMPLE_CSV, "plan.json", "--align=1000")


@pytest.mark.parametrize("source", EXAMPLES[1:])
def test_an_input_without_a_plan_asks_for_one(source):
    assert "no plan" in refusal("check", source)


def test_files_in_the_wrong_order_or_of_the_wrong_kind():
    plan_of(EXAMPLE_MODEL, "-o", "planned.tflite", "-o", "plan.csv")
    assert "model first" in refusal("check", "plan.json", EXAMPLE_MODEL)
    assert "name it alone" in refusal("check", EXAMPLE_MODEL, "planned.tflite")
    assert "name it alone" in refusal("check", EXAMPLE_GRAPH, "planned.tflite")
    assert ".json plan" in refusal("check", EXAMPLE_MODEL, "plan.csv")
    assert "image" in fault(EXAMPLE_GRAPH, "plan.json")
