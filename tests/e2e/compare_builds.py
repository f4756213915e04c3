"""Runs several builds of the command on the same jobs, and compares every byte that they print and
write. scripts/portability makes the builds and starts this."""

import argparse
import gzip
import json
import random
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

from blocks import block_model
from command import BAD_INPUT, ROOT, STORED
from forward_graphs import random_forward
from large_graphs import tangle, training_step, wired_stages
from onnx_networks import Network
from random_buffers import brimful_csv, random_csv
from random_cnns import random_cnn
from random_models import random_model
from sharding_instances import random_problem
from test_hlo_random import Module

PATIENCE_SECONDS = 900
VIEWS = "-o plan.json -o plan.csv -o plan.h -o report.html -o plan.svg"
CLASSICS = ["no-reuse", "spatial", "temporal", "tflm", "lazy-best-fit", "size-runs"]
TARGETS = [shlex.quote(str(path)) for path in sorted(ROOT.glob("targets/*.json"))]
TPU = shlex.quote(str(ROOT / "targets" / "tpu-v5e.json"))

FOR_BUFFERS = [
    f"plan {VIEWS} --effort 2",
    f"plan {VIEWS} --effort 1 --align 64 --threads 1 --json",
    "plan --capacity 1KiB --effort 1",
    *(f"plan -o plan.json --algorithm {name}" for name in CLASSICS),
]
FOR_GRAPHS = [
    f"plan {VIEWS} --effort 2",
    "plan -o plan.json --effort 1 --share overlap --keep-inputs --json",
    "plan -o plan.json --effort 1 --share none --keep-order --align 64 --reserve 1KiB",
    "plan -o plan.json --algorithm tflm,spatial",
    "convert -o graph.json",
    "plan --curve --effort 1",
    f"plan {VIEWS} --effort 1 --recompute --capacity {{tight}} --json",
    *(f"plan -o plan.json -o plan.h --effort 1 --target {path} --json" for path in TARGETS),
    f"plan {VIEWS} --target {TARGETS[0]} --algorithm xla",
    f"plan -o plan.json --target {TARGETS[0]} --algorithm xla-size --picker count:2:10",
    f"shard --devices 2x2 --effort 1 --target {TPU} -o sharding.json --device-plan plan.json",
    "shard --devices 2 --effort 1 --capacity {tight} --json --device-graph graph.json",
    "shard --devices 4 --effort 1 --capacity {tight} --oneflow -o sharding.json",
]
FOR_TRAINING = [
    f"plan --train --optimizer adam --batch 16 --effort 1 {VIEWS}",
    "plan --train --batch 65536 --effort 1 -o plan.json --json",
    "plan --train --batch 8 --curve --effort 1",
]
JOBS = {
    "buffers": FOR_BUFFERS,
    "graph": FOR_GRAPHS,
    "forward": FOR_TRAINING,
    ".ini": FOR_GRAPHS + FOR_TRAINING,
    ".onnx": [
        *FOR_GRAPHS,
        *FOR_TRAINING,
        "plan --effort 1 -o ordered.onnx",
        "compile --effort 0 -o net.c",
    ],
    ".hlo": [*FOR_GRAPHS, "plan --effort 1 --alloc-constants --separate-outputs -o ordered.hlo"],
    ".tflite": [
        *FOR_GRAPHS,
        *FOR_TRAINING,
        "plan --effort 1 --share overlap --kernels cmsis-nn -o planned.tflite",
        "plan --effort 1 --tile -o tiled.tflite --json",
        "compile --effort 0 -o net.c",
        "plan --effort 1 --tile --extra-work 40 --extra-size 50 --capacity {tight} -o tiled.tflite",
    ],
    "instance": ["shard --effort 2 -o answer.json", "shard --effort 0 --json"],
}


def kind_of(name: str, content: bytes):
    extension = Path(name).suffix
    if extension in (".csv", ".trace") or b'"traceEvents"' in content:
        return "buffers"
    if extension == ".json":
        keys = {b'"status"': None, b'"mesh"': None, b'"problem"': "instance", b'"tensors"': "graph"}
        return next((kind for key, kind in keys.items() if key in content), None)
    return extension if extension in JOBS else None


def files_in(folder: Path, most_bytes: int):
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content = file.read(most_bytes + 1)
        name = path.name.removesuffix(".gz")
        if len(content) <= most_bytes and (kind := kind_of(name, content)):
            yield name, kind, content


def generated(seed: int):
    chance = random.Random(seed)
    huge = random_csv(40 + seed).replace("\n", "00000\n").replace("size00000", "size")
    forward = random_forward(chance)[0]
    files = {
        "random.csv": random_csv(300 + seed),
        "brimful.csv": brimful_csv(12 + seed),
        "past-32-bits.csv": huge,
        "cnn.tflite": random_cnn(seed),
        "calls.tflite": random_model(seed, with_calls=True).to_bytes(),
        "network.onnx": Network(seed, 12, depth=2).model.SerializeToString(),
        "block.onnx": block_model(4, 8 + 8 * seed, 16, 4),
        "module.hlo": Module(chance).text,
        "instance.json": json.dumps({"problem": random_problem(seed, 200)}),
        **{
            f"{make.__name__}.json": json.dumps(make(60, chance))
            for make in (tangle, training_step, wired_stages)
        },
    }
    for name, content in files.items():
        content = content.encode() if isinstance(content, str) else content
        yield f"{seed}-{name}", kind_of(name, content), content
    yield f"{seed}-forward.json", "forward", json.dumps(forward.file()).encode()


def outcome(build: str, arguments: list[str]) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        command = [*build.split(), *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=PATIENCE_SECONDS)
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    return {"exit code": done.returncode, "stdout": done.stdout, "stderr": done.stderr, **files}


def compare(builds: list[str], source: Path, jobs: list[str], tally: Counter):
    given = [str(source), *(["--dim=batch=8"] if source.name == "attention.onnx" else [])]
    plain = json.loads(outcome(builds[0], ["plan", *given, "--effort=0", "--json"])["stdout"])
    for job in jobs:
        verb, *options = shlex.split(job.format(tight=(plain["needed"] or 0) * 4 // 5))
        with ThreadPoolExecutor() as pool:
            first, *others = pool.map(outcome, builds, repeat([verb, *given, *options]))
        tally["jobs"] += 1
        tally["refused as bad input"] += first["exit code"] == BAD_INPUT
        if not 0 <= first["exit code"] <= BAD_INPUT:
            tally["failures"] += 1
            print(f"{source.name}: {verb} {shlex.join(options)}: crashes", flush=True)
        for build, other in zip(builds[1:], others, strict=True):
            if parts := [part for part in first | other if first.get(part) != other.get(part)]:
                tally["failures"] += 1
                print(f"{source.name}: {verb} {shlex.join(options)}: {build}: {parts}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", action="append", required=True, help="a command; repeat it")
    parser.add_argument("--seeds", type=int, default=2, help="sets of generated inputs")
    parser.add_argument("--only", default="", help="inputs with this in their name")
    parser.add_argument("--jobs", type=int, default=2, help="how many for each file of the corpus")
    parser.add_argument("--most-bytes", type=int, default=1 << 20, help="larger files are left out")
    parser.add_argument("corpus", nargs="?", type=Path)
    asked = parser.parse_args()
    own = [*files_in(ROOT / "examples", asked.most_bytes), *files_in(STORED, asked.most_bytes)]
    own += [one for seed in range(asked.seeds) for one in generated(seed)]
    work = [(name, content, JOBS[kind]) for name, kind, content in own]
    for name, kind, content in files_in(asked.corpus, asked.most_bytes) if asked.corpus else []:
        jobs = random.Random(name).sample(JOBS[kind], min(asked.jobs, len(JOBS[kind])))
        work.append((name, content, jobs))
    tally = Counter(failures=0)
    with tempfile.TemporaryDirectory() as folder:
        for name, content, jobs in work:
            if asked.only in name:
                Path(folder, name).write_bytes(content)
                compare(asked.build, Path(folder, name), jobs, tally)
                tally["inputs"] += 1
                print(f"{name}: {len(jobs)} jobs", file=sys.stderr)
    print(", ".join(f"{what}: {count}" for what, count in tally.items()))
    return 1 if tally["failures"] or not tally["jobs"] else 0


if __name__ == "__main__":
    sys.exit(main())
