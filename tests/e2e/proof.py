"""The proof that a plan is right: TFLite Micro runs it, and agrees with what Snugfit said."""

from pathlib import Path

import micro
from command import macro, row, snugfit, write

MAY_COST_MEMORY = ("--align", "--algorithm", "--keep-inputs")
SHARING = [(), ("--share=overlap", "--kernels=reference")]


def planned(model: bytes, *options) -> bytes:
    snugfit("plan", write("model.tflite", model), "-o", "planned.tflite", *options)
    return Path("planned.tflite").read_bytes()


def prove(model: bytes, *options) -> tuple[micro.Run, micro.Run]:
    """Returns the runs of the original and of the planned model."""
    before = micro.run(model)
    outputs = ["-o", "planned.tflite", "-o", "arena.h", "-o", "plan.json"]
    summary = snugfit("plan", write("model.tflite", model), *outputs, *options).stdout
    after = micro.run(Path("planned.tflite").read_bytes())
    assert after.outputs == before.outputs
    assert before.head == row(summary, "TFLite Micro")
    assert after.head == macro("arena.h", "TENSOR_BYTES")
    if not any(option.startswith(MAY_COST_MEMORY) for option in options):
        assert after.head <= before.head
    for checked in (["planned.tflite"], ["model.tflite", "plan.json"]):
        assert f"Tensors need {after.head:,} bytes" in snugfit("check", *checked).stdout
    return before, after


def prove_generated(model, *options) -> tuple[micro.Run, micro.Run]:
    before, after = prove(model.to_bytes(), *options)
    assert len(set(map(tuple, before.outputs))) > 1, "constant outputs prove nothing"
    return before, after
