"""Records profile.json.gz: PyTorch's profiler on one training step of a small network."""

import gzip
import json
import os
import re
import sys
import tempfile

import torch


def record(path: str) -> None:
    torch.manual_seed(0)
    nn = torch.nn
    network = nn.Sequential(
        *(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3), nn.ReLU(), nn.Flatten(), nn.Linear(32 * 13 * 13, 10)),
    )
    images, labels = torch.randn(8, 3, 32, 32), torch.randint(10, (8,))
    with torch.profiler.profile(profile_memory=True) as profile:
        nn.functional.cross_entropy(network(images), labels).backward()
    profile.export_chrome_trace(path)


def main(target: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "profile.json")
        record(path)
        with open(path, encoding="utf-8") as file:
            text = file.read()
    # All stays as PyTorch wrote it, but for where it was written.
    text = re.sub(r'("(?:host_name|traceName)": *)"[^"]*"', r'\1""', text)
    json.loads(text)
    with open(target, "wb") as packed:
        packed.write(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "profile.json.gz")
