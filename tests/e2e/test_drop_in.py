"""What an application could rely on without a plan still holds with one, on every build."""

import json
import random

import numpy as np
import pytest
from tflite_micro.python.tflite_micro import runtime

import micro
from command import EXAMPLE_MODEL, fault, plan_of, refusal, snugfit, write
from layers import add, dense, svdf, tanh, vector_input
from offline_plan import offsets_in, plan_entries, unpack, with_offsets
from operators import INT8
from proof import planned, prove
from random_cnns import Cnn, hourglass
from random_networks import random_network
from tflite_builder import Model, options
from tile_proof import tiled

EXAMPLE = EXAMPLE_MODEL.read_bytes()
CMSIS_NN = ["cmsis-nn-plain", "cmsis-nn-dsp", "cmsis-nn-mve"]
ESP_NN = ["esp-nn-generic", "esp-nn-s3", "esp-nn-p4"]
BUILDS = ["reference", *CMSIS_NN, *ESP_NN]


def probe(model, arena_bytes, _):
    """The inputs that a run destroys, and the outputs that change when an input is set."""
    main = unpack(model).subgraphs[0]
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=arena_bytes)
    noise, places = np.random.default_rng(0), range(len(main.inputs))

    def fresh(i):
        return micro.random_input(noise, interpreter.get_input_details(i))

    def outputs():
        return [interpreter.get_output(o).tobytes() for o in range(len(main.outputs))]

    def run_with(values, but=None):
        for i in places:
            if i != but:
                interpreter.set_input(values[i], i)
        interpreter.invoke()
        return outputs()

    harms = set()
    for i in [*places] * 4:
        values = [fresh(k) for k in places]
        expected = run_with(values)
        if run_with(values, but=i) != expected:
            harms.add(("destroyed", i))
        before = outputs()
        interpreter.set_input(fresh(i), i)
        harms |= {("meets", i, o) for o, now in enumerate(outputs()) if now != before[o]}
    interpreter.print_allocations()
    return harms


def harms_of(model: bytes):
    return micro.run(model, application=probe).outputs


def told(command, model: bytes, *arguments):
    return json.loads(snugfit(command, write("asked.tflite", model), "--json", *arguments).stdout)


def need_on(build, model: bytes) -> int:
    return told("check", model, "--kernels", build)["needed"]


def with_setting():
    """The second input is read last, so the runtime never reuses its bytes."""
    model = Model()
    graph = model.main
    x, gain = vector_input(graph, 16), vector_input(graph, 16)
    graph.output(graph.apply("MUL", [gain, tanh(graph, x)], graph.like(x), options("Mul")))
    return model.to_bytes()


def recurrent(seed):
    """Dense float layers hide no bit of an input, so the probe sees every harm."""
    model, chance = Model(), random.Random(seed)
    graph = model.main
    values = [vector_input(graph, chance.choice([8, 8, 24])) for _ in range(chance.randint(1, 4))]
    first = len(values)
    for _ in range(chance.randint(2, 8)):
        x = chance.choice(values)
        alike = [other for other in values if other.shape == x.shape]
        values.append(
            chance.choice(
                [
                    lambda x=x: tanh(graph, x),
                    lambda x=x, alike=alike: add(graph, x, chance.choice(alike)),
                    lambda x=x: dense(graph, x, chance.choice([8, 24, 40])),
                ]
            )()
        )
    read = {tensor for op in graph.table.operators for tensor in op.inputs}
    graph.output(*(tanh(graph, x) for x in values[:first] if x.index not in read))
    graph.output(*(x for x in values[first:] if x.index not in read or chance.random() < 0.2))
    return model.to_bytes()


def small_cnn(seed) -> bytes:
    """Its kernels' scratch is as large as its tensors."""
    cnn = Cnn(seed)
    x = cnn.source((1, cnn.pick([12, 25, 49]), cnn.pick([5, 10]), cnn.pick([1, 3])), INT8)
    for _ in range(cnn.chance.randint(3, 7)):
        taps, strides = cnn.pick([(1, 1), (3, 3), (5, 5)]), cnn.pick([(1, 1), (1, 1), (2, 2)])
        if cnn.chance.random() < 0.3:
            x = cnn.depthwise_2d(x, taps, strides)
        else:
            x = cnn.conv_2d(x, cnn.pick([8, 16, 24, 48]), taps, strides)
    return cnn.finish(x)


def test_a_setting_that_is_written_once_survives_unless_that_is_given_up():
    model = with_setting()
    assert ("destroyed", 1) not in harms_of(model) | harms_of(planned(model))
    assert told("plan", model)["needed"] < need_on("reference", model)
    assert ("destroyed", 1) in harms_of(planned(model, "--overwrite-inputs"))


@pytest.mark.parametrize("seed", range(24))
def test_a_plan_does_an_application_no_new_harm(seed):
    model = recurrent(seed)
    stock = harms_of(model)
    for arguments in [[], ["--share=overlap", "--kernels=reference"]]:
        assert harms_of(planned(model, *arguments)) <= stock


def test_those_models_gain_and_would_be_harmed_without_the_care():
    models = [recurrent(seed) for seed in range(12)]
    assert sum(told("plan", model)["has_offsets"] for model in models) >= 4
    harmed = [harms_of(planned(model, "--overwrite-inputs")) - harms_of(model) for model in models]
    assert {harm[0] for harms in harmed for harm in harms} == {"destroyed", "meets"}


def test_outputs_that_were_apart_do_not_become_views_of_each_other():
    model = Model()
    graph = model.main
    y = dense(graph, dense(graph, vector_input(graph, 64), 8), 64)
    graph.output(y, graph.apply("RESHAPE", [y], graph.like(y, (8, 8))))
    first, second = graph.table.outputs
    offsets = offsets_in(planned(model.to_bytes(), "--overwrite-inputs"))
    assert offsets[first] == offsets[second]
    plan = plan_of(write("model.tflite", model.to_bytes()))
    assert len({plan["buffers"][output]["offset"] for output in plan["outputs"]}) == 2


def test_the_file_records_that_inputs_are_kept():
    kept = planned(EXAMPLE, "--keep-inputs")
    again = planned(kept)
    assert harms_of(EXAMPLE)
    assert not harms_of(again)
    assert len(again) == len(kept)
    assert not harms_of(tiled(kept).model)
    released = planned(kept, "--overwrite-inputs")
    assert harms_of(released)
    assert harms_of(planned(released))
    assert "kept and overwritten" in refusal(
        "plan", EXAMPLE_MODEL, "--keep-inputs", "--overwrite-inputs"
    )


@pytest.mark.parametrize("units", [4, 16, 64])
def test_scratch_stays_off_a_kept_input(units):
    model = Model()
    graph = model.main
    x = dense(graph, vector_input(graph, 256), 8)
    graph.output(graph.apply("ADD_N", [x, tanh(graph, x)], graph.like(x), options("AddN")))
    graph.output(dense(graph, x, units))
    assert harms_of(planned(model.to_bytes(), "--keep-inputs")) == set()


def test_check_finds_scratch_on_a_kept_input():
    model = Model()
    graph = model.main
    graph.output(svdf(graph, dense(graph, vector_input(graph, 64), 8), 4))
    in_arena = [0, 2, graph.table.outputs[0]]
    offsets = [256 * in_arena.index(t) if t in in_arena else -1 for t in range(in_arena[2] + 1)]
    write("apart.tflite", with_offsets(model.to_bytes(), offsets))
    snugfit("check", "apart.tflite")
    assert "scratch" in fault("apart.tflite", "--keep-inputs")


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(
    ("arguments", "builds"),
    [([], BUILDS), (["--kernels=cmsis-nn"], CMSIS_NN), (["--kernels=esp-nn"], ESP_NN)],
    ids=["default", "cmsis-nn", "esp-nn"],
)
def test_no_build_needs_more_than_with_no_plan(seed, arguments, builds):
    model = small_cnn(seed) if seed % 4 else random_network(seed).to_bytes()
    ours = planned(model, *arguments, "--effort=2")
    for build in builds:
        assert need_on(build, ours) <= need_on(build, model)


def test_a_plan_that_ignores_other_builds_would_fail_that_test():
    def harms_another_build(model):
        ours = planned(model, "--kernels=reference", "--share=none", "--algorithm=spatial")
        return any(need_on(build, ours) > need_on(build, model) for build in BUILDS)

    assert any(harms_another_build(small_cnn(seed)) for seed in range(20))


def test_a_tiled_model_needs_no_more_than_the_original_on_any_build():
    model = hourglass()
    result = tiled(model)
    for build in BUILDS:
        added = 0 if build in ESP_NN[1:] else result.added_to_tail
        assert need_on(build, result.model) + added <= need_on(build, model)


def test_a_model_that_gains_nothing_is_written_as_it_came():
    model = Model()
    model.main.output(dense(model.main, vector_input(model.main, 64), 8))
    assert planned(model.to_bytes()) == model.to_bytes()
    wasteful = with_offsets(model.to_bytes(), [0, -1, 4096])
    assert not plan_entries(unpack(planned(wasteful)))


def test_check_without_a_plan_gives_the_need_of_the_runtime():
    said = snugfit("check", EXAMPLE_MODEL).stdout
    assert "no plan" in said
    assert f"Tensors need {micro.run(EXAMPLE).head:,} bytes" in said


@pytest.mark.parametrize("change", ["fewer", "more", "negative", "renumbered"])
def test_a_stale_plan_fails_the_check_and_is_replaced(change):
    offsets = offsets_in(planned(EXAMPLE))
    stale = {
        "fewer": offsets[:-2],
        "more": [*offsets, 0],
        "negative": [-16, *offsets[1:]],
        "renumbered": [0] * len(offsets),
    }[change]
    model = with_offsets(EXAMPLE, stale)
    fault(write("stale.tflite", model))
    assert offsets_in(planned(model)) == offsets


def test_a_stale_plan_that_lands_on_a_variable_is_replaced_too():
    model = Model()
    graph = model.main
    graph.output(svdf(graph, dense(graph, vector_input(graph, 64), 8), 4))
    stale = with_offsets(model.to_bytes(), [0] * len(graph.table.tensors))
    fault(write("stale.tflite", stale))
    assert micro.run(planned(stale)).outputs == micro.run(model.to_bytes()).outputs


@pytest.mark.parametrize("seed", range(8))
def test_holes_for_scratch_take_any_alignment(seed):
    model = Model()
    graph = model.main
    x = dense(graph, vector_input(graph, 12 + 4 * seed), 20)
    graph.output(svdf(graph, x, 7 + seed), dense(graph, x, 9))
    prove(model.to_bytes(), "--align=64")
