"""Snugfit decides, before a model runs, where each of its tensors lies in memory.

>>> snugfit.pack(lower=[0, 3, 0], upper=[3, 9, 9], size=[40, 40, 24]).size
64
"""

from ._calls import Progress
from ._errors import Error, FaultError, FileError, InputError, InternalError, NoFitError
from ._library import lib as _lib
from ._pack import Gap, Packing, Tie, check_packing, pack

__version__: str = _lib.snug_version().decode()

__all__ = [
    "Error",
    "FaultError",
    "FileError",
    "Gap",
    "InputError",
    "InternalError",
    "NoFitError",
    "Packing",
    "Progress",
    "Tie",
    "check_packing",
    "pack",
]

# Tracebacks and pickles name the package, not the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
