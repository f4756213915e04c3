"""Compares ExecuTorch's greedy planner with Snugfit, on torchvision's networks.

Each program runs on ExecuTorch's runtime, and all must give the same bits.

Usage: python bench/executorch_arenas.py [NETWORK...]
"""

import sys

import torch
import torchvision
from executorch.exir import ExecutorchBackendConfig, to_edge
from executorch.exir.passes import MemoryPlanningPass
from executorch.runtime import Runtime

from snugfit.executorch import planning_pass

NETWORKS = [
    *("resnet18", "squeezenet1_1", "mobilenet_v2", "mobilenet_v3_small", "shufflenet_v2_x1_0"),
    *("efficientnet_b0", "densenet121", "vit_b_32"),
]


def lively(name: str, image: torch.Tensor) -> torch.nn.Module:
    """Untrained, some networks give all zeros, which would hide a corrupted tensor."""
    network = torchvision.models.get_model(name)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
        elif isinstance(module, torch.nn.Linear):
            module.reset_parameters()
    network(image)
    return network.eval()


def measure(name: str) -> str:
    torch.manual_seed(0)
    image = torch.randn(1, 3, 224, 224)
    exported = torch.export.export(lively(name, image), (image,))
    sizes, results = [], set()
    for planner in (
        MemoryPlanningPass(),
        planning_pass(reorder=False, in_place=False),
        planning_pass(),
    ):
        config = ExecutorchBackendConfig(memory_planning_pass=planner)
        program = to_edge(exported).to_executorch(config)
        sizes.append(sum(program.executorch_program.execution_plan[0].non_const_buffer_sizes))
        if len(sizes) != 2:
            loaded = Runtime.get().load_program(program.buffer)
            method = loaded.load_method("forward")
            results.add(method.execute([image])[0].numpy().tobytes())
    if len(results) > 1:
        sys.exit(f"{name}: the results differ")
    cells = [name, *(f"{size:,}" for size in sizes), f"{1 - sizes[2] / sizes[0]:.1%}"]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| network | greedy | offsets alone | Snugfit | saved |\n| --- | --- | --- | --- | --- |")
    for name in sys.argv[1:] or NETWORKS:
        print(measure(name), flush=True)
