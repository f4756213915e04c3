"""Runs a PyTorch training step in the bytes that you name (docs/pytorch.md).

import snugfit.torch

model = torch.compile(model, backend=snugfit.torch.backend(capacity="12GiB"))
"""

from ._backend import Backend, backend, explain
from ._explanation import Explanation, Point

__all__ = ["Backend", "Explanation", "Point", "backend", "explain"]
