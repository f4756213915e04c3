"""Exports PyTorch models with the plug-in, and runs them on ExecuTorch's runtime."""

import pytest

pytest.importorskip("executorch.exir", reason="run scripts/test --executorch")

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.dialects._ops import ops
from executorch.exir.error import InternalError
from executorch.exir.memory_planning import (
    MemoryPlanningAlgorithmSuite,
    Verifier,
    get_node_tensor_specs,
    greedy,
    naive,
)
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from executorch.runtime import Runtime
from torch import nn
from torch._higher_order_ops.map import map as map_rows

from snugfit import pack
from snugfit.executorch import algorithm, planning_pass
from snugfit.executorch._program import IN_PLACE, Program


class Dense(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(3 + 5 * i, 5, 3, padding=1) for i in range(4))

    def forward(self, x):
        for layer in self.layers:
            x = torch.cat([x, layer(x.relu())], 1)
        return x.mean((2, 3))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList([nn.Conv2d(3, 6, 3, padding=1), nn.Conv2d(6, 20, 3, padding=1)])
        self.up = nn.ModuleList([nn.Conv2d(40, 6, 3, padding=1), nn.Conv2d(12, 2, 3, padding=1)])

    def forward(self, x):
        skips = []
        for layer in self.down:
            skips.append(layer(x).relu())
            x = nn.functional.max_pool2d(skips[-1], 2)
        for layer in self.up:
            x = layer(torch.cat([nn.functional.interpolate(x, scale_factor=2), skips.pop()], 1))
        return x


class Cached(nn.Module):
    """Attends to the tokens of earlier calls."""

    def __init__(self):
        super().__init__()
        self.project = nn.Linear(16, 48)
        self.register_buffer("keys", torch.zeros(4, 16))
        self.register_buffer("values", torch.zeros(4, 16))

    def forward(self, token, position):
        query, key, value = self.project(token).chunk(3, 1)
        self.keys.index_put_((position,), key)
        self.values.index_put_((position,), value)
        return (query @ self.keys.T).softmax(1) @ self.values + token


class Branching(nn.Module):
    def forward(self, x, flag):
        kept = x.sin()
        y = torch.cond(flag, lambda x: (x @ x).tanh() + x, lambda x: x.cos() * x.exp(), [x * 2])
        return (kept * 3).cos() @ kept + y


class Mapped(nn.Module):
    def forward(self, rows, y):
        return map_rows(lambda row, y: (row * y).sin() + row, rows.cos(), y.exp()) * rows + y


class PartlyDelegated(Dense):
    def forward(self, x):
        for layer in self.layers:
            x = torch.cat([x.erf(), layer(x).cumsum(3)], 1)
        return x


class Split(nn.Module):
    """Exported with all the wide tensors first, and with parts that are read through an `alloc`."""

    def forward(self, x):
        wide = [part.repeat(1, 40) for part in (x.sin() + x).split([2, 3, 3])]
        return torch.cat([(part * part.shape[0]).cumsum(1)[:, -2:] for part in wide])


class Elementwise(nn.Module):
    """Each function that may work in place, on rows that no vector's width divides."""

    def __init__(self):
        super().__init__()
        self.norm, self.row = nn.BatchNorm2d(3), nn.Parameter(torch.rand(37) + 1)
        nn.init.normal_(self.norm.running_mean)

    def forward(self, x):
        f, row = nn.functional, self.row
        x = f.elu(f.leaky_relu(f.gelu(f.gelu(self.norm(x.cumsum(3))), approximate="tanh")))
        x = f.hardtanh(x.sin().cos().erf().exp().log().neg().tanh().abs().sqrt(), 0.1, 0.9)
        x = (row - (row / x.clamp(0.2, 0.8).rsqrt() + row) * row).sigmoid().relu()
        x = (row * (row + (x * x - row) / row)).add(2, alpha=3)
        return (x.view(1, 3, 37, 1) * x.view(1, 3, 1, 37)[..., :1] + x.view(1, 3, 37, 1)).cumsum(2)


class ReadThenUpdated(nn.Module):
    """Memory would gain if the wide read of the buffer waited until after its update."""

    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.ones(4, 16))

    def forward(self, token, position):
        wide = self.keys.repeat(30, 1)
        self.keys.index_put_((position,), token)
        return wide * self.keys.repeat(60, 1).sum(0)


def images(_):
    return (torch.randn(1, 3, 16, 16),)


def transformer():
    return nn.Sequential(*(nn.TransformerEncoderLayer(32, 4, 80) for _ in range(2)))


def tokens(call):
    return torch.randn(1, 16), torch.tensor([call])


MODELS = {
    "dense": (Dense, images),
    "unet": (UNet, images),
    "transformer": (transformer, lambda _: (torch.randn(12, 1, 32),)),
    "cache": (Cached, tokens),
    "cond": (Branching, lambda call: (torch.randn(6, 6), torch.tensor(call % 2 == 0))),
    "map": (Mapped, lambda _: (torch.randn(5, 8), torch.randn(8))),
    "split": (Split, lambda _: (torch.randn(8, 6),)),
    "elementwise": (Elementwise, lambda _: (torch.randn(1, 3, 1, 37),)),
    "update": (ReadThenUpdated, tokens),
    "xnnpack": (PartlyDelegated, images),
}


class Case:
    def __init__(self, name, dynamic_shapes=None):
        torch.manual_seed(0)
        make, inputs = MODELS[name]
        self.model = make().eval().requires_grad_(False)
        self.calls = [inputs(call) for call in range(4)]
        self.partitioners = [XnnpackPartitioner()] if name == "xnnpack" else []
        self.dynamic_shapes = dynamic_shapes

    def export(self, planner, **config):
        exported = torch.export.export(
            self.model, self.calls[0], dynamic_shapes=self.dynamic_shapes
        )
        edge = to_edge_transform_and_lower(exported, partitioner=self.partitioners)
        passes = [InitializedMutableBufferPass(["keys", "values"])]
        return edge.to_executorch(
            ExecutorchBackendConfig(passes, memory_planning_pass=planner, **config)
        )

    def run(self, program):
        loaded = Runtime.get().load_program(program.buffer)
        method = loaded.load_method("forward")
        return [method.execute(inputs)[0].clone() for inputs in self.calls]

    def bits(self, program):
        return [output.numpy().tobytes() for output in self.run(program)]

    def assert_sound(self, program):
        verify(program)
        assert self.bits(program) == self.bits(self.export(pass_of(naive)))


def pass_of(*algorithms, **options):
    return MemoryPlanningPass(MemoryPlanningAlgorithmSuite(list(algorithms)), **options)


def arenas(program):
    return program.executorch_program.execution_plan[0].non_const_buffer_sizes


def verify(program):
    exported = program.exported_program()
    verifier = Verifier(exported.graph_module, True, True, True, exported.graph_signature)
    assert verifier.verify_storage_reuse() > 0


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_the_same_bits_in_no_more_memory(name):
    case = Case(name)
    program = case.export(planning_pass())
    case.assert_sound(program)
    assert arenas(program)[1] <= arenas(case.export(MemoryPlanningPass()))[1]
    assert bool(program.executorch_program.execution_plan[0].delegates) == (name == "xnnpack")
    expected = [case.model(*inputs) for inputs in case.calls]
    torch.testing.assert_close(case.run(program), expected, atol=1e-3, rtol=1e-3)


def test_a_new_order_saves_bytes():
    case = Case("split")
    kept = arenas(case.export(planning_pass(reorder=False)))[1]
    assert arenas(case.export(planning_pass()))[1] < 0.8 * kept


def test_no_packing_is_searched_for_twice(monkeypatch):
    problems = []

    def recording(*ranges, **options):
        problems.append(ranges)
        return pack(*ranges, **options)

    monkeypatch.setattr("snugfit.executorch._pass.pack", recording)
    Case("split").export(planning_pass())
    assert len(problems) == 2  # The given order, and the new one.


def test_every_function_that_may_work_in_place_does_so_in_these_tests():
    def in_place(planner):
        nodes = Case("elementwise").export(planner).exported_program().graph.nodes
        return {
            node.target._schema.name
            for node in nodes
            if hasattr(node.target, "_schema") and get_node_tensor_specs(node)[0].storage_base
        }

    assert in_place(planning_pass()) == IN_PLACE
    assert not in_place(planning_pass(in_place=False))


def test_a_read_stays_before_an_update_in_place(monkeypatch):
    def bits(planner):
        return case.bits(case.export(planner, run_reinplace_pass=True))

    case = Case("update")
    expected = bits(pass_of(naive))
    assert bits(planning_pass()) == expected
    monkeypatch.setattr(Program, "_keep_writes_in_order", lambda _: None)
    assert bits(planning_pass()) != expected


def test_it_wins_in_a_suite_with_greedy():
    case = Case("dense")
    both = arenas(case.export(pass_of(greedy, algorithm)))
    assert both == arenas(case.export(planning_pass(effort=1, reorder=False, in_place=False)))
    assert both[1] < arenas(case.export(pass_of(greedy)))[1]


def test_an_overlapped_plan_fails_both_checks():
    def overlapped(*arguments):
        result = algorithm(*arguments)
        for place in result.spec_dict.values():
            place.mem_offset = place.mem_offset // 32 * 16
        return result

    case = Case("unet")
    program = case.export(pass_of(overlapped))
    with pytest.raises(InternalError, match="Unexpected storage overlap"):
        verify(program)
    assert case.bits(program) != case.bits(case.export(pass_of(naive)))


def test_tensors_stay_in_the_arenas_that_they_were_given():
    def spread(alignment, specs, *rest):
        for number, spec in enumerate(specs):
            spec.mem_id = 3 if number % 2 else None
        return algorithm(alignment, specs, *rest)

    case = Case("unet")
    program = case.export(pass_of(spread, alignment=128))
    assert [size > 0 for size in arenas(program)] == [False, True, False, True]
    case.assert_sound(program)


def test_an_arena_that_only_bodies_use_is_kept():
    def apart(planner):
        def planned(alignment, specs, module, *rest):
            is_body = not any(
                node.target is torch.ops.higher_order.cond for node in module.graph.nodes
            )
            for spec in specs:
                spec.mem_id = 2 if is_body else 1
            return planner(alignment, specs, module, *rest)

        return planned

    case = Case("cond")
    program = case.export(pass_of(apart(algorithm)))
    assert [size > 0 for size in arenas(program)] == [False, True, True]
    case.assert_sound(program)
    # Greedy loses that arena, so a suite of both is right to refuse.
    assert len(arenas(case.export(pass_of(apart(greedy))))) == 2
    with pytest.raises(Exception, match="same number of buffers"):
        case.export(pass_of(apart(algorithm), greedy))


def test_a_cache_is_updated_in_place():
    case = Case("cache")
    case.assert_sound(case.export(planning_pass(), run_reinplace_pass=True))


def test_results_in_place():
    seen = []

    def watched(alignment, specs, *rest):
        seen.extend(spec for spec in specs if spec.storage_base is not None)
        return algorithm(alignment, specs, *rest)

    case = Case("cache")
    # Only an operator with no in-place form gets a result that lies in its input.
    in_place = frozenset({ops.edge.aten._softmax.default})
    program = case.export(pass_of(watched), run_reinplace_pass=True, reinplace_extra_ops=in_place)
    assert seen
    assert all(spec.mem_offset == spec.storage_base.mem_offset for spec in seen)
    case.assert_sound(program)


@pytest.mark.parametrize(
    "options",
    [{"alloc_graph_input": False, "alloc_graph_output": False}, {"share_mutable_buffers": True}],
)
def test_the_options_of_executorchs_pass(options):
    case = Case("cache")
    program = case.export(planning_pass(**options))
    assert arenas(program) != arenas(case.export(planning_pass()))
    assert case.bits(program) == case.bits(case.export(pass_of(naive, **options)))


def test_a_dynamic_shape_is_planned_at_its_largest():
    case = Case("transformer", dynamic_shapes=[{0: torch.export.Dim("length", min=2, max=20)}])
    case.calls += [(torch.randn(length, 1, 32),) for length in (20, 2)]
    case.assert_sound(case.export(planning_pass()))
