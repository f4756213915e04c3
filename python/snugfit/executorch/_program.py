"""An ExecuTorch program as a graph to plan, with the dependencies that its order must respect."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from executorch.exir import memory
from executorch.exir.delegate import executorch_call_delegate
from executorch.exir.memory_planning import filter_nodes, get_node_tensor_specs
from executorch.exir.passes.replace_view_copy_with_view_pass import _ViewSpec
from executorch.exir.tensor import TensorSpec
from torch import Tag, fx

# Operators of other namespaces may hide state, or write what their schema does not say.
_PURE_NAMESPACES = ("aten", "dim_order_ops", "executorch_prim", "quantized_decomposed")
# Their kernels read each element once, before they write that of the result.
IN_PLACE = frozenset(
    f"aten::{name}"
    for name in (
        *("abs", "add", "clamp", "cos", "div", "elu", "erf", "exp", "gelu", "hardtanh"),
        *("leaky_relu", "log", "mul", "neg", "relu", "rsqrt", "sigmoid", "sin", "sqrt", "sub"),
        *("tanh", "_native_batch_norm_legit_no_training"),
    )
)


def _specs_of(nodes: Iterable[fx.Node]) -> list[TensorSpec]:
    """A view stands for its base."""
    specs = (spec for node in nodes for spec in get_node_tensor_specs(node))
    return list(dict.fromkeys(s._base if isinstance(s, _ViewSpec) else s for s in specs))


def _storage_of(spec: TensorSpec) -> TensorSpec:
    while spec.storage_base is not None:
        spec = spec.storage_base
    return spec._base if isinstance(spec, _ViewSpec) else spec


def _layout_of(spec: TensorSpec) -> Any:
    return spec.shape, spec.dim_order, spec.scalar_type, spec.mem_id, spec.device, spec.device_index


def _is_alias(node: fx.Node) -> bool:
    return node.op == "get_attr" or node.target in (operator.getitem, memory.view)


class Operator:
    """A node that does work, with the `alloc` nodes of its results."""

    def __init__(self, node: fx.Node, allocs: list[fx.Node], known: set[TensorSpec]) -> None:
        self.node, self.allocs = node, allocs
        self.makes = [spec for spec in _specs_of([*allocs, node]) if spec not in known]
        self.reads = [spec for spec in _specs_of(node.all_input_nodes) if spec in known]
        self.after: set[int] = set()
        schema = getattr(node.target, "_schema", None)
        self.name: str = schema.name if schema else ""
        # The results of `cond` and the like stay in the room that all bodies share.
        self.is_barrier = not schema and node.target is not executorch_call_delegate
        is_pure = self.name.split("::")[0] in _PURE_NAMESPACES
        self.has_effects = not is_pure or Tag.nondeterministic_seeded in node.target.tags
        written = node.all_input_nodes
        if is_pure and schema:
            given = dict(zip((a.name for a in schema.arguments), node.args, strict=False))
            given |= node.kwargs
            changed = (a for a in schema.arguments if a.alias_info and a.alias_info.is_write)
            written = filter_nodes(given.get(argument.name) for argument in changed)
        self.writes = [spec for spec in _specs_of(written) if not spec.const] + self.makes


class Program:
    def __init__(self, graph: fx.Graph, signature: Any, in_place: bool) -> None:
        self._nodes = list(graph.nodes)
        self._placeholders = [node for node in self._nodes if node.op == "placeholder"]
        self._inputs, self._outputs = _specs_of(self._placeholders), _specs_of(self._nodes[-1:])
        self._outputs += _specs_of(self._nodes[-1].all_input_nodes)
        self._state = _specs_of(
            n for n in self._placeholders if n.target in signature.inputs_to_buffers
        )
        self.operators: list[Operator] = []
        self._find_operators()
        self._keep_writes_in_order()
        self._replaceable = self._find_replaceable() if in_place else {}

    def _find_operators(self) -> None:
        known = set(self._inputs)
        sources: dict[fx.Node, set[int]] = defaultdict(set)  # The operators behind each node.
        for node in self._nodes[len(self._placeholders) : -1]:
            earlier = set().union(*(sources[given] for given in node.all_input_nodes))
            if _is_alias(node):
                sources[node] = earlier
            elif not self._is_result_alloc(node):
                allocs = [
                    n for n in node.all_input_nodes if self._is_result_alloc(n) and not sources[n]
                ]
                # A list of results is read through its `alloc`, with no edge from the writer.
                sources |= {own: {len(self.operators)} for own in [node, *allocs]}
                self.operators.append(Operator(node, allocs, known))
                self.operators[-1].after = earlier
                known.update(self.operators[-1].makes)

    @staticmethod
    def _is_result_alloc(node: fx.Node) -> bool:
        if node.target is not memory.alloc or not node.users:
            return False
        first = min(node.users)
        return first.op == "call_function" and not _is_alias(first)

    def _keep_writes_in_order(self) -> None:
        writer: dict[TensorSpec | None, int] = {}
        readers: dict[TensorSpec | None, list[int]] = defaultdict(list)
        barrier: list[int] = []
        for number, op in enumerate(self.operators):
            # None stands for hidden state, such as the random generator.
            written = {*map(_storage_of, op.writes), *[None] * op.has_effects}
            for storage in {*map(_storage_of, op.reads), *written}:
                op.after.update([writer[storage]] if storage in writer else [])
                if storage in written:
                    op.after.update(readers.pop(storage, []))
                    writer[storage] = number
                else:
                    readers[storage].append(number)
            op.after.update(
                range(barrier[0] if barrier else 0, number) if op.is_barrier else barrier
            )
            barrier = [number] if op.is_barrier else barrier

    def _find_replaceable(self) -> dict[int, list[TensorSpec]]:
        """For each operator, the operands whose bytes its first result could take."""
        made = [spec for op in self.operators for spec in op.makes]
        taken = {
            *self._outputs,
            *(spec for op in self.operators if op.is_barrier for spec in op.makes + op.reads),
        }
        taken.update(s for spec in made if spec.storage_base for s in (spec, _storage_of(spec)))
        free = {spec for spec in made if spec.is_static_shape_tensor} - taken
        replaceable = {}
        for number, op in enumerate(self.operators):
            if op.name in IN_PLACE and op.makes and op.makes[0] in free:
                given = filter_nodes(op.node.args)
                pairs = [(spec, node.meta["spec"]) for node in given for spec in _specs_of([node])]
                unlike = {
                    spec for spec, seen in pairs if _layout_of(seen) != _layout_of(op.makes[0])
                }
                replaceable[number] = [
                    spec for spec, _ in pairs if spec in free and spec not in unlike
                ]
        return replaceable

    def graph(self) -> dict[str, Any]:
        specs = [*self._inputs, *(spec for op in self.operators for spec in op.makes)]
        names = {spec: str(number) for number, spec in enumerate(specs)}
        kinds = dict.fromkeys(self._inputs, "input")
        kinds |= {spec: "constant" if spec in kinds else "output" for spec in set(self._outputs)}
        kinds |= dict.fromkeys([*self._state, *(s for s in self._inputs if s.const)], "constant")
        tensors = [
            {
                "name": name,
                "bytes": 0 if spec.is_dynamic_unbound_tensor else spec.allocated_memory,
                "kind": kinds.get(spec, "value"),
            }
            for spec, name in names.items()
        ]
        ops = [
            {
                "name": op.node.name,
                "inputs": [names[spec] for spec in op.reads],
                "outputs": [names[spec] for spec in op.makes],
                "inplace": [
                    [names[op.makes[0]], names[s]]
                    for s in dict.fromkeys(self._replaceable.get(number, []))
                ],
                "after": sorted(op.after),
            }
            for number, op in enumerate(self.operators)
        ]
        return {"format": 1, "tensors": tensors, "ops": ops}

    def overwrites_in(self, order: Sequence[int]) -> list[tuple[TensorSpec, TensorSpec]]:
        """Results that replace an operand which nothing reads later."""
        last = {spec: number for number in order for spec in self.operators[number].reads}
        overwrites = []
        for number, operands in self._replaceable.items():
            dead = [spec for spec in operands if last[spec] == number]
            overwrites += [(self.operators[number].makes[0], spec) for spec in dead[:1]]
        return overwrites

    def nodes_in(self, order: Sequence[int]) -> list[fx.Node]:
        """Aliases come as early as they can, since ExecuTorch counts each as a use."""
        placed: dict[fx.Node, None] = {}

        def place(nodes: list[fx.Node]) -> None:
            placed.update(dict.fromkeys(nodes))
            for user in (user for node in nodes for user in node.users):
                is_ready = _is_alias(user) and all(n in placed for n in user.all_input_nodes)
                if is_ready and user not in placed:
                    place([user])

        place(self._placeholders + [node for node in self._nodes if node.op == "get_attr"])
        for op in (self.operators[number] for number in order):
            place([*op.allocs, op.node])
        return [*placed, self._nodes[-1]]
