"""Plans a module after XLA has scheduled it.

The options are encoded in the module's name. So the hook needs no state for threads to share and
leaves other modules alone, and the options are part of the key in JAX's compilation cache.
"""

from __future__ import annotations

import functools
import re
import threading

import jax

from .._errors import InputError, NoFitError
from .._library import lib
from .._plan import plan

_SUPPORTED = "0.12."
_MARK = re.compile(r"_snugfit_v[\d_]+_effort(\d?)_arena(\d*)(_transfers)?$")
_lock = threading.Lock()


def register() -> None:
    if not jax.__version__.startswith(_SUPPORTED):
        raise InputError(f"snugfit.jax needs JAX {_SUPPORTED}x, and this is {jax.__version__}")
    with _lock:
        _register_once()


@functools.cache
def _register_once() -> None:
    from jax.extend import xla  # Older versions lack it.

    stage = xla.PipelineStage.POST_SCHEDULER
    xla.register_hlo_module_transformation(_replan, name="snugfit", stage=stage)


def marked(name: str, effort: int | None, arena: int | None, keeps_transfers: bool) -> str:
    """The name with the options in it. `arena` is a limit on temporaries and outputs."""
    version = re.sub(r"\D+", "_", lib.snug_version().decode())
    numbers = ("" if number is None else number for number in (effort, arena))
    return (
        "{}_snugfit_v{}_effort{}_arena{}".format(name, version, *numbers)
        + "_transfers" * keeps_transfers
    )


def _replan(serialized: bytes) -> bytes | None:
    from jaxlib import _hlo

    if b"_snugfit_v" not in serialized:
        return None
    module = _hlo.HloModule.from_serialized_hlo_module_proto(serialized)
    if not (mark := _MARK.search(module.name)):
        return None
    whole = _hlo.HloPrintOptions()
    whole.print_large_constants = True
    text, effort = module.to_string(whole).encode(), int(mark[1]) if mark[1] else None
    search = functools.partial(
        plan, text, effort=effort, live_bytes=True, keep_transfers=bool(mark[3])
    )
    try:
        found = search(recompute=True, capacity=int(mark[2])) if mark[2] else search()
    except NoFitError as failure:
        found = failure.best or search()
    planned = _hlo.hlo_module_from_text(found.to_bytes().decode())
    return bytes(planned.as_serialized_hlo_module_proto())
