"""Real training steps of torchvision's networks on the CPU: eager, with a checkpoint round each
block, and through Snugfit in the bytes that checkpointing takes.

Usage: python bench/torch_steps.py [NETWORK...]
"""

import copy
import functools
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint
from torchvision import models

import snugfit.torch

BLOCKS = ("BasicBlock", "InvertedResidual", "EncoderBlock")
NETWORKS: dict[str, tuple[Callable[[], Any], int]] = {
    "resnet34": (models.resnet34, 32),
    "mobilenet_v2": (models.mobilenet_v2, 8),
    "small_vit": (lambda: models.VisionTransformer(128, 8, 8, 4, 128, 512, dropout=0.1), 8),
}


def measure(network: Any, run: Any, images: Any) -> tuple[int, float, list[Any]]:
    """The allocator's peak, the better of two times, and the gradients."""

    def step() -> float:
        network.zero_grad()
        torch.manual_seed(0)
        start = time.process_time()
        run(images).logsumexp(1).sum().backward()
        return time.process_time() - start

    step()
    seconds = step()
    network.zero_grad()
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        seconds = min(seconds, step())
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    live = peak = 0
    for event in sorted(events, key=lambda event: event.start_ns()):
        live += event.nbytes()
        peak = max(peak, live)
    return peak, seconds, [parameter.grad for parameter in network.parameters()]


def row_for(name: str) -> str:
    make, batch = NETWORKS[name]
    plain, images = make(), torch.randn(batch, 3, 128, 128)
    for module in plain.modules():
        if isinstance(module, torch.nn.Linear):
            module.reset_parameters()  # The transformer's head starts at zero.
    blocks, ours = copy.deepcopy(plain), copy.deepcopy(plain)
    for block in (module for module in blocks.modules() if type(module).__name__ in BLOCKS):
        block.forward = functools.partial(checkpoint, block.forward, use_reentrant=False)
    results = [measure(plain, plain, images), measure(blocks, blocks, images)]
    backend = snugfit.torch.backend(results[1][0], cache=False)
    results.append(measure(ours, torch.compile(ours, backend=backend), images))
    torch.testing.assert_close(results[2][2], results[0][2], rtol=1e-4, atol=1e-4)
    cells = [f"{peak / 2**20:.1f}, {seconds:.2f}" for peak, seconds, _ in results]
    return f"| {' | '.join([name, *cells])} | {backend.explain().added_flops:.1%} |"


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("| network | eager | checkpoints | Snugfit | its added flops |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name in sys.argv[1:] or NETWORKS:
        print(row_for(name), flush=True)
