"""Snugfit decides, before a model runs, where each of its tensors lies in memory.

>>> snugfit.pack(lower=[0, 3, 0], upper=[3, 9, 9], size=[40, 40, 24]).size
64
"""

from ._calls import Progress
from ._errors import Error, FaultError, FileError, InputError, InternalError, NoFitError
from ._graph import Graph
from ._heap import Heap, Simulation
from ._library import lib as _lib
from ._pack import Gap, Packing, Tie, check_packing, pack
from ._parts import Attributes, Op, Quantisation, Region, Sharing, Tensor, Window
from ._plan import Plan, check, compile, convert, plan, read_graph
from ._records import Arena, Block, Buffer, Conversion, Memory, Step, Tiling, Timing
from ._shard import Answer, Sharding, check_answer, shard

__version__: str = _lib.snug_version().decode()

__all__ = [
    "Answer",
    "Arena",
    "Attributes",
    "Block",
    "Buffer",
    "Conversion",
    "Error",
    "FaultError",
    "FileError",
    "Gap",
    "Graph",
    "Heap",
    "InputError",
    "InternalError",
    "Memory",
    "NoFitError",
    "Op",
    "Packing",
    "Plan",
    "Progress",
    "Quantisation",
    "Region",
    "Sharding",
    "Sharing",
    "Simulation",
    "Step",
    "Tensor",
    "Tie",
    "Tiling",
    "Timing",
    "Window",
    "check",
    "check_answer",
    "check_packing",
    "compile",
    "convert",
    "pack",
    "plan",
    "read_graph",
    "shard",
]

# Tracebacks name the package, not the private module.
for _exception in (Error, *Error.__subclasses__()):
    _exception.__module__ = __name__
