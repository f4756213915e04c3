"""The parts of a graph, as they are given to it and read back."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from . import _structs as c
from . import _values as values
from ._errors import InputError, decode

# A tensor, operator, region or memory: its number or its name.
Ref = int | str
# Tensors by number. None is an absent operand.
Operands = tuple[int | None, ...]


class Sharing(NamedTuple):
    """A way in which an operator's output may, or must, overlap one of its inputs."""

    kind: Literal["view", "overwrite", "trail", "alias"]
    output: Ref
    input: Ref
    bytes: int = 0
    required: bool = False


class Quantisation(NamedTuple):
    """An element stands for scale * (element - zero point): one pair, or one along `axis`."""

    scales: Sequence[float]
    zero_points: Sequence[int]
    axis: int = 0


class Window(NamedTuple):
    """Output i reads `size` elements, `dilation` apart, from i * stride - before on."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0


class Attributes(NamedTuple):
    """What an operator of some kind does. There is a window for each axis of its first input."""

    windows: Sequence[Window] | None = None
    permutation: Sequence[int] | None = None
    axis: int = 0
    filter_axis: int = 0
    groups: int = 1
    function: str | None = None
    pads_itself: bool = False


@dataclass(frozen=True, slots=True)
class Tensor:
    name: str
    size: int
    storage: str
    type: str | None
    shape: tuple[int, ...] | None
    quantisation: Quantisation | None
    data: memoryview | None


@dataclass(frozen=True, slots=True)
class Op:
    name: str
    type: str | None
    kind: str | None
    region: int
    inputs: Operands
    outputs: Operands
    scratch: Operands
    regions: tuple[int, ...]
    sharing: tuple[Sharing, ...]
    flops: float
    axes: str | None
    attributes: Attributes | None


@dataclass(frozen=True, slots=True)
class Region:
    name: str
    inputs: Operands
    outputs: Operands


def c_quantisation(given: Quantisation) -> Any:
    scales, zero_points, axis = Quantisation(*given)
    if len(scales) != len(zero_points):
        raise InputError("there must be as many zero points as scales")
    return c.Quantisation(
        scales=values.c_array(ctypes.c_float, scales),
        zero_points=values.column(zero_points, "zero_points", signed=True)[0],
        count=len(scales),
        axis=values.index(axis, "axis"),
    )


def c_attributes(given: Attributes, rank: int) -> Any:
    """The library reads a window and a place in the permutation for each of `rank` axes."""
    for name, listed in (("windows", given.windows), ("permutation", given.permutation)):
        if listed is not None and len(listed) != rank:
            raise InputError(f"{name} needs an entry for each of the first input's {rank} axes")
    attributes = c.Attributes(
        axis=values.index(given.axis, "axis"),
        filter_axis=values.index(given.filter_axis, "filter_axis"),
        groups=values.integer(given.groups, "groups", 1),
        function=values.optional_text(given.function, "function"),
        pads_itself=bool(given.pads_itself),
    )
    if given.windows is not None:
        attributes.windows = values.c_array(c.Window, map(_c_window, given.windows))
    if given.permutation is not None:
        axes = (values.index(axis, "an axis") for axis in given.permutation)
        attributes.permutation = values.c_array(ctypes.c_uint32, axes)
    return ctypes.pointer(attributes)


def _c_window(window: Window) -> Any:
    fields = Window(*window)._asdict().items()
    return c.Window(**{name: values.integer(n, name, values.SMALLEST) for name, n in fields})


def _text(text: bytes | None) -> str | None:
    return None if text is None else decode(text)


def _operands(ids: Any, count: int) -> Operands:
    return tuple(None if one == c.NONE else one for one in ids[:count])


def read_tensor(spec: Any, owner: object) -> Tensor:
    """Its data is not copied, so that keeps the `owner` alive."""
    numbers, quantisation, data = spec.quantisation, None, None
    if count := numbers.count:
        quantisation = Quantisation(
            tuple(numbers.scales[:count]), tuple(numbers.zero_points[:count]), numbers.axis
        )
    if spec.data.at:
        elements: Any = (ctypes.c_ubyte * spec.data.bytes).from_address(spec.data.at)
        elements.owner = owner
        data = memoryview(elements).cast("B").toreadonly()
    return Tensor(
        name=decode(spec.name),
        size=spec.bytes,
        storage=c.ENUMS["storage"][spec.storage],
        type=_text(spec.type),
        shape=tuple(spec.shape[: spec.rank]) if spec.shape else None,
        quantisation=quantisation,
        data=data,
    )


def _read_attributes(stated: Any, rank: int) -> Attributes:
    windows = (
        Window(*(getattr(stated.windows[i], field) for field in Window._fields))
        for i in range(rank)
    )
    return Attributes(
        windows=tuple(windows) if stated.windows else None,
        permutation=tuple(stated.permutation[:rank]) if stated.permutation else None,
        axis=stated.axis,
        filter_axis=stated.filter_axis,
        groups=stated.groups,
        function=_text(stated.function),
        pads_itself=stated.pads_itself,
    )


def read_op(spec: Any, rank: int) -> Op:
    """`rank` is that of its first input."""
    kinds: Any = c.ENUMS["sharing_kind"]
    return Op(
        name=decode(spec.name),
        type=_text(spec.type),
        kind=_text(spec.kind),
        region=spec.region,
        inputs=_operands(spec.inputs, spec.input_count),
        outputs=_operands(spec.outputs, spec.output_count),
        scratch=_operands(spec.scratch, spec.scratch_count),
        regions=tuple(spec.regions[: spec.region_count]),
        sharing=tuple(
            Sharing(kinds[way.kind], way.output, way.input, way.bytes, way.required)
            for way in spec.sharing[: spec.sharing_count]
        ),
        flops=spec.flops,
        axes=_text(spec.axes),
        attributes=_read_attributes(spec.attributes.contents, rank) if spec.attributes else None,
    )


def read_region(info: Any) -> Region:
    return Region(
        name=decode(info.name),
        inputs=_operands(info.inputs, info.input_count),
        outputs=_operands(info.outputs, info.output_count),
    )
