"""A graph, to build or to read."""

import ctypes
import threading
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from . import _parts as parts
from . import _structs as c
from . import _values as values
from ._calls import Handle, call, save
from ._errors import InputError
from ._library import lib
from ._parts import Attributes, Op, Quantisation, Ref, Region, Sharing, Tensor
from ._values import Bytes, StrPath, byte_count, member, optional_text


class Graph:
    """A program as tensors and operators, each numbered from 0 in the order added.

    A call that fails leaves the graph as it was. Planning or saving it freezes it.
    """

    def __init__(self, name: str = "graph") -> None:
        self._name = values.text(name, "a name")
        self._handle = Handle("graph")
        call(lib.snug_graph_create, None, self._handle.out)
        self._lock = threading.Lock()
        self._is_finished = False
        self._numbers: dict[tuple[str, str], int] = {("memory", "arena"): 0}
        self._handle.owner = self._data = list[Any]()  # The library does not copy it.

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        with self._lock:
            specs = (self._get("tensor", i) for i in range(self._info().tensor_count))
            return tuple(parts.read_tensor(spec, self._handle) for spec in specs)

    @property
    def ops(self) -> tuple[Op, ...]:
        with self._lock:
            specs = (self._get("op", i) for i in range(self._info().op_count))
            return tuple(parts.read_op(spec, self._first_rank(spec)) for spec in specs)

    @property
    def regions(self) -> tuple[Region, ...]:
        with self._lock:
            count = self._info().region_count
            return tuple(parts.read_region(self._get("region", i)) for i in range(count))

    def add_tensor(
        self,
        name: str | None,
        size: Bytes,
        *,
        storage: Literal["value", "constant", "state", "external", "weight"] = "value",
        alignment: Bytes = 1,
        pinned: int | None = None,
        memory: Ref = 0,
        type: str | None = None,
        shape: Sequence[int] | None = None,
        reusable: bool = True,
        frozen: bool = False,
        quantisation: Quantisation | None = None,
        data: bytes | None = None,
    ) -> int:
        """Adds a tensor of `size` bytes, and returns its number."""
        dims, rank = (None, 0) if shape is None else values.column(shape, "shape", signed=True)
        spec = c.TensorSpec(
            name=optional_text(name, "a name"),
            bytes=byte_count(size, "size"),
            storage=member(storage, "storage", "storage"),
            alignment=byte_count(alignment, "alignment", 1),
            pinned=c.UNSET if pinned is None else byte_count(pinned, "pinned"),
            type=optional_text(type, "type"),
            shape=dims,
            rank=rank,
            non_reusable=not reusable,
            memory=self._number("memory", memory),
            is_frozen=bool(frozen),
        )
        if quantisation is not None:
            spec.quantisation = parts.c_quantisation(quantisation)
        if data is not None:
            elements = ctypes.create_string_buffer(bytes(memoryview(data)))
            self._data.append(elements)
            spec.data = c.Data(at=ctypes.addressof(elements), bytes=len(elements) - 1)
        return self._add("tensor", name, lib.snug_graph_add_tensor, spec)

    def add_op(
        self,
        name: str | None,
        inputs: Iterable[Ref | None] = (),
        outputs: Iterable[Ref | None] = (),
        *,
        type: str | None = None,
        scratch: Iterable[Ref] = (),
        after: Iterable[Ref] = (),
        sharing: Iterable[Sharing] = (),
        region: Ref = 0,
        control: Literal["call", "loop", "branch"] | None = None,
        regions: Iterable[Ref] = (),
        binding: Literal["copy", "alias"] = "copy",
        has_effects: bool = False,
        is_random: bool = False,
        flops: float = 0,
        transcendentals: float = 0,
        kind: str | None = None,
        activation: str | None = None,
        axes: str | None = None,
        source: str | None = None,
        attributes: Attributes | None = None,
    ) -> int:
        """Adds an operator, and returns its number. An operand of None is absent."""
        spec = c.OpSpec(
            name=optional_text(name, "a name"),
            type=optional_text(type, "type"),
            region=self._number("region", region),
            has_effects=bool(has_effects),
            control=member(control, "control", "control"),
            binding=member(binding, "binding", "binding"),
            flops=values.real(flops, "flops"),
            transcendentals=values.real(transcendentals, "transcendentals"),
            source=optional_text(source, "source"),
            kind=optional_text(kind, "kind"),
            activation=optional_text(activation, "activation"),
            is_random=bool(is_random),
            axes=optional_text(axes, "axes"),
        )
        spec.inputs, spec.input_count = self._list("tensor", inputs)
        spec.outputs, spec.output_count = self._list("tensor", outputs)
        spec.scratch, spec.scratch_count = self._list("tensor", scratch)
        spec.after, spec.after_count = self._list("operator", after)
        spec.regions, spec.region_count = self._list("region", regions)
        ways = values.c_array(c.Sharing, (self._sharing(Sharing(*way)) for way in sharing))
        spec.sharing, spec.sharing_count = ways, len(ways)
        if attributes is not None:
            with self._lock:
                spec.attributes = parts.c_attributes(attributes, self._first_rank(spec))
        return self._add("operator", name, lib.snug_graph_add_op, spec)

    def add_region(self, name: str) -> int:
        """Adds a body for a call, a loop or a branch. The main region is number 0."""
        return self._add("region", name, lib.snug_graph_add_region, values.text(name, "a name"))

    def add_memory(self, name: str, size: Bytes, *, counted: bool = False) -> int:
        """Adds a memory of fixed size beside the arena, which is number 0."""
        spec = c.MemorySpec(
            name=values.text(name, "a name"),
            size=byte_count(size, "size"),
            is_counted=bool(counted),
        )
        return self._add("memory", name, lib.snug_graph_add_memory, spec)

    def set_ends(
        self, inputs: Iterable[Ref | None], outputs: Iterable[Ref], *, region: Ref = 0
    ) -> None:
        """Says which tensors are there when a region starts, and which are intact when it ends."""
        ends = *self._list("tensor", inputs), *self._list("tensor", outputs)
        with self._lock:
            call(lib.snug_graph_set_ends, self._handle, self._number("region", region), *ends)

    def save(self, *paths: StrPath) -> None:
        """Writes a graph file (.json), which the command can plan."""
        save(lib.snug_model_save, self._model(None), None, paths=paths)

    def _model(self, training: Any) -> Handle:
        graph, model = self._handle, Handle("model", self._handle)
        with self._lock:
            if not self._is_finished:
                call(lib.snug_graph_finish, graph)
                self._is_finished = True
        if training:
            graph = model.owner = Handle("graph")
            call(lib.snug_graph_for_training, self._handle, training, graph.out)
        call(lib.snug_model_of_graph, graph, self._name, model.out)
        return model

    def _borrow(self, model: Handle) -> None:
        """Becomes the model's graph."""
        address = lib.snug_model_get_graph(model)
        if not address:
            raise InputError(f"{self._name.decode()} has no operators, so it is no graph")
        self._handle = Handle(None, model, address)
        self._is_finished = True

    def _info(self) -> Any:
        info = c.GraphInfo()
        call(lib.snug_graph_get_info, self._handle, info)
        return info

    def _get(self, what: str, number: int) -> Any:
        part = {"tensor": c.TensorSpec, "op": c.OpSpec, "region": c.RegionInfo}[what]()
        call(getattr(lib, f"snug_graph_get_{what}"), self._handle, number, part)
        return part

    def _first_rank(self, op: Any) -> int:
        has_input = op.input_count and op.inputs[0] != c.NONE
        return int(self._get("tensor", op.inputs[0]).rank) if has_input else 0

    def _add(self, what: str, name: str | None, function: Any, spec: Any) -> int:
        number = ctypes.c_uint32()
        with self._lock:
            call(function, self._handle, spec, number)
        if name is not None:
            self._numbers[what, name] = number.value
        return number.value

    def _number(self, what: str, ref: Ref) -> int:
        if not isinstance(ref, str):
            return values.index(ref, f"the number of the {what}")
        if (what, ref) not in self._numbers:
            raise InputError(f"no {what} named {ref!r} has been added")
        return self._numbers[what, ref]

    def _list(self, what: str, refs: Iterable[Ref | None]) -> tuple[Any, int]:
        if isinstance(refs, str) or not isinstance(refs, Iterable):
            raise InputError(f"{what}s are given as a list: [{refs!r}]")
        numbers = [c.NONE if ref is None else self._number(what, ref) for ref in refs]
        return values.c_array(ctypes.c_uint32, numbers), len(numbers)

    def _sharing(self, way: Sharing) -> Any:
        return c.Sharing(
            kind=member(way.kind, "a kind of sharing", "sharing_kind"),
            output=self._number("tensor", way.output),
            input=self._number("tensor", way.input),
            required=bool(way.required),
            bytes=byte_count(way.bytes, "the bytes of a sharing"),
        )
