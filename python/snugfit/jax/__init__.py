"""Compiles a JAX function to run in the bytes that you name (docs/jax.md).

import snugfit.jax

step = snugfit.jax.jit(step, capacity="12GiB", donate_argnums=(0, 1))
"""

from ._jit import Jitted, Lowered, jit

__all__ = ["Jitted", "Lowered", "jit"]
