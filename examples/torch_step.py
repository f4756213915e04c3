"""Runs a transformer's training step in 40 MiB, and measures it with PyTorch's own profiler."""

from collections.abc import Callable
from itertools import accumulate

import torch
from torch import nn

import snugfit.torch

layers = [nn.TransformerEncoderLayer(128, 4, 512, batch_first=True) for _ in range(4)]
model, batch = nn.Sequential(*layers), torch.randn(8, 128, 128)


def loss(batch: torch.Tensor) -> torch.Tensor:
    return model(batch).square().mean()


def peak_of(step: Callable[[torch.Tensor], torch.Tensor]) -> int:
    step(batch).backward()  # The first step compiles.
    model.zero_grad()
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        step(batch).backward()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return int(max(accumulate(event.nbytes() for event in events)))


backend = snugfit.torch.backend(capacity="40MiB")
print(f"PyTorch  {peak_of(loss) / 2**20:.1f} MiB")
print(f"Snugfit  {peak_of(torch.compile(loss, backend=backend)) / 2**20:.1f} MiB")
backend.explain().save("step.svg")
