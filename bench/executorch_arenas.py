"""Compares ExecuTorch's greedy planner with Snugfit, on torchvision's networks.

Usage: python bench/executorch_arenas.py [NETWORK...]
"""

import sys
import time
from typing import Any

import torch
import torchvision
from executorch.exir import ExecutorchBackendConfig, to_edge
from executorch.exir.memory_planning import MemoryPlanningAlgorithmSuite, greedy
from executorch.exir.passes import MemoryPlanningPass

from snugfit.executorch import algorithm

NETWORKS = [
    *("resnet18", "squeezenet1_1", "mobilenet_v2", "mobilenet_v3_small", "shufflenet_v2_x1_0"),
    *("efficientnet_b0", "densenet121", "vit_b_32"),
]


def measure(name: str) -> str:
    cells = [name]

    def both(alignment: int, specs: list[Any], *rest: Any) -> Any:
        cells.append(f"{len(specs):,}")
        sizes = []
        for planner in (greedy, algorithm):
            start = time.process_time()
            result = planner(alignment, specs, *rest)
            sizes.append(sum(result.bufsizes))
            cells.append(f"{sizes[-1]:,} ({time.process_time() - start:.3f})")
        cells.append(f"{1 - sizes[1] / sizes[0]:.1%}")
        return result

    network = torchvision.models.get_model(name).eval()
    edge = to_edge(torch.export.export(network, (torch.zeros(1, 3, 224, 224),)))
    planner = MemoryPlanningPass(MemoryPlanningAlgorithmSuite([both]))
    edge.to_executorch(ExecutorchBackendConfig(memory_planning_pass=planner))
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| network | tensors | greedy | Snugfit | saved |\n| --- | --- | --- | --- | --- |")
    for name in sys.argv[1:] or NETWORKS:
        print(measure(name), flush=True)
