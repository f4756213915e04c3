"""Every private name of PyTorch that Snugfit uses. Tested with PyTorch 2.15.0."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._functorch import config as autograd_config
from torch._guards import TracingContext, tracing
from torch._prims.rng_prims import run_and_save_rng_state, run_with_rng_state
from torch.autograd import profiler_legacy
from torch.utils._pytree import tree_leaves

__all__ = ["run_and_save_rng_state", "run_with_rng_state", "tree_leaves"]

# It takes its arguments as one list, and empties that, so each can be freed after its last use.
Boxed = Callable[[list[Any]], Sequence[Any]]
Symbols = dict[Any, int]


def _as_boxed(function: Boxed) -> Boxed:
    def call(arguments: list[Any]) -> Sequence[Any]:
        return function(arguments)

    call._boxed_call = True  # type: ignore[attr-defined]
    return call


def differentiate(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    split: Callable[[fx.GraphModule, int, list[int]], tuple[Boxed, Boxed]],
    infer: Callable[[fx.GraphModule], Boxed],
) -> Callable[..., Any]:
    """Compiles Dynamo's graph through AOTAutograd.

    `split` gets the joint graph, the number of its forward outputs, and which inputs the caller
    overwrites after the forward. Its forward returns those outputs and one tensor to save. Its
    backward takes that tensor and the tangents. `infer` gets a graph with no backward instead.
    """
    traced: list[Any] = []
    halves: list[Boxed] = []

    def partition(joint: fx.GraphModule, _: Any, *, num_fwd_outputs: int, **__: Any) -> Any:
        traced[:] = joint, num_fwd_outputs
        return _signatures(joint, num_fwd_outputs)

    def forward(*_: Any) -> Boxed:
        metadata = TracingContext.get().fw_metadata
        changed = [i + len(metadata.tokens) for i in metadata.mutated_inp_runtime_indices]
        halves[:] = split(traced[0], traced[1], changed)
        return _as_boxed(halves[0])

    compiler = aot_autograd(
        fw_compiler=forward,
        bw_compiler=lambda *_: _as_boxed(halves[1]),
        inference_compiler=lambda graph, _: _as_boxed(infer(graph)),
        partition_fn=partition,
        decompositions={torch.ops.aten.convolution_backward.default: _split_convolution_backward},
    )
    with autograd_config.patch(donated_buffer=False, enable_autograd_cache=False):
        compiled: Callable[..., Any] = compiler(module, inputs)
    return compiled


def _split_convolution_backward(*arguments: Any) -> Any:
    """Splits a convolution's backward, so that each gradient has its own workspace and time."""
    *operands, (of_input, *of_weights) = arguments
    if not (of_input and any(of_weights)):
        return NotImplemented
    backward = torch.ops.aten.convolution_backward.default
    _, weight, bias = backward(*operands, [False, *of_weights])
    return backward(*operands, [True, False, False])[0], weight, bias


def _signatures(joint: fx.GraphModule, forward_count: int) -> list[fx.GraphModule]:
    """A dummy forward and backward, from which AOTAutograd only reads inputs and outputs."""
    placeholders, results = ends_of(joint)
    with TracingContext.get().fake_mode:
        saved = torch.empty(1, dtype=torch.uint8, device="cpu")
    modules = []
    for is_forward in (True, False):
        graph = fx.Graph()
        token = None if is_forward else graph.placeholder("saved")
        copies = {n: graph.node_copy(n) for n in placeholders if is_tangent(n) != is_forward}
        token = token or graph.call_function(torch.ops.aten.empty.memory_format, ([1],))
        token.meta["val"] = saved
        own = results[:forward_count] if is_forward else results[forward_count:]
        for node in own:
            if isinstance(node, fx.Node) and node not in copies:
                copies[node] = graph.call_function(torch.ops.aten.empty.memory_format, ([1],))
                copies[node].meta = dict(node.meta)
        graph.output([*fx.map_arg(own, copies.__getitem__), *[token] * is_forward])
        modules.append(fx.GraphModule(torch.nn.Module(), graph))
    return modules


def ends_of(module: fx.GraphModule) -> tuple[list[fx.Node], list[Any]]:
    nodes = list(module.graph.nodes)
    return [node for node in nodes if node.op == "placeholder"], tree_leaves(nodes[-1].args)


def is_tangent(placeholder: fx.Node) -> bool:
    return "tangents" in str(placeholder.target)


def is_of_forward(node: fx.Node) -> bool:
    return node.meta.get("partitioner_tag") not in ("is_backward", "must_be_in_backward")


def module_of(node: fx.Node) -> str:
    """The path of the innermost module that called it, or whose backward it belongs to."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    if not stack:
        return ""
    path = str(next(reversed(stack.values()))[0])
    for noise in ("L['self']", "L['fn']", "._modules", "']", "]"):
        path = path.replace(noise, "")
    return path.replace("L['", "").replace("['", ".").replace("[", ".").strip(".")


def storage_of(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def version_of(tensor: torch.Tensor) -> int:
    return 0 if tensor.is_inference() else int(tensor._version)


def is_random(node: fx.Node) -> bool:
    """Attention is tagged as random even where it has no dropout."""
    target = node.target
    if torch.Tag.nondeterministic_seeded not in getattr(target, "tags", ()):
        return False
    for place, argument in enumerate(target._schema.arguments):
        if argument.name == "dropout_p":
            return bool(
                node.args[place] if place < len(node.args) else node.kwargs.get("dropout_p")
            )
    return True


def has_effects(node: fx.Node) -> bool:
    """Also collectives, which all ranks must run alike, and subgraphs, which may hide anything."""
    target = node.target
    if isinstance(target, torch._ops.HigherOrderOperator):
        return not target.name().startswith(("auto_functionalized", "flex_attention", "triton"))
    if not isinstance(target, torch._ops.OpOverload):
        return False
    return bool(
        target._schema.is_mutable or "c10d" in target.namespace or "assert" in target.name()
    )


def symbol_of(size: Any) -> Any:
    """None unless the size is just one symbol."""
    return size.node.expr if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol else None


def bound_of(size: Any) -> int | None:
    """The most that the symbol may be, as mark_dynamic or a guard has it."""
    upper = size.node.shape_env.bound_sympy(size.node.expr).upper
    return int(upper) if upper < 2**31 - 2 else None


def evaluate(size: Any, symbols: Symbols) -> Any:
    """A symbol that depends on data counts at its bound. None if it has none."""
    if not isinstance(size, torch.SymInt | torch.SymFloat | torch.SymBool):
        return size
    value = size.node.expr.subs(symbols)
    if value.free_symbols:
        return bound_of(size) if isinstance(size, torch.SymInt) else None
    return size.node.pytype(value)


def peak_of(function: Callable[[], Any], device: torch.device) -> int:
    """The most bytes that the function has allocated at once.

    This profiler belongs to one thread, so it works while the user's own is running.
    """

    def watch() -> int:
        torch.set_num_threads(threads)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            config = profiler_legacy.profile(profile_memory=True).config()
        torch.autograd._enable_profiler_legacy(config)
        try:
            with torch.no_grad():
                function()
        finally:
            records = torch.autograd._disable_profiler_legacy()
        live = peak = 0
        for event in (e for thread in records for e in thread if e.kind() == "memory_alloc"):
            live += event.cpu_memory_usage() if device.type == "cpu" else event.cuda_memory_usage()
            peak = max(peak, live)
        return peak

    threads = torch.get_num_threads()
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(watch).result()


def with_inductor(function: Boxed, inputs: list[Any]) -> Boxed:
    """For the shapes, strides and numbers of these inputs. The result takes only the tensors."""
    from torch._inductor import config
    from torch._inductor.compile_fx import compile_fx_inner
    from torch._inductor.decomposition import select_decomp_table
    from torch._inductor.virtualized import V
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    def on_tensors(*tensors: torch.Tensor) -> tuple[Any, ...]:
        rest = iter(tensors)
        return tuple(function([next(rest) if torch.is_tensor(x) else x for x in inputs]))

    # Keep our order, eager's random numbers, and eager's strides, on which views rely.
    settings = {
        "fallback_random": True,
        "reorder_for_locality": False,
        "reorder_for_peak_memory": False,
        "layout_optimization": False,
        "comprehensive_padding": False,
        "allow_buffer_reuse": False,
    }
    mode = FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True, static_shapes=True)
    fakes = [mode.from_tensor(x.detach()) for x in inputs if torch.is_tensor(x)]
    with config.patch(settings), tracing(TracingContext(mode)), V.set_fake_mode(mode):
        with mode:
            graph = make_fx(on_tensors, select_decomp_table())(*fakes)
        graph.graph.eliminate_dead_code()
        output = next(reversed(graph.graph.nodes))
        output.meta["user_visible_output_idxs"] = [
            i for i, node in enumerate(output.args[0]) if isinstance(node, fx.Node)
        ]
        output.meta["original_output_strides"] = [
            node.meta["val"].stride() if isinstance(node, fx.Node) else None
            for node in output.args[0]
        ]
        graph.recompile()
        compiled: Boxed = compile_fx_inner(graph, fakes)
    return compiled
