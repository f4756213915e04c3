"""Compiles an ONNX model, and compares the C with ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime

from command import snugfit, write
from compiled import SANITIZED, agrees, run_on_host


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run_once(inputs, flags=SANITIZED) -> bytes:
    """Builds net.c, and returns its outputs."""
    Path("in.bin").write_bytes(b"".join(np.asarray(given).tobytes() for given in inputs))
    return run_on_host(flags=flags, runs=1)


def compile_onnx(model, *options) -> str:
    source = write("model.onnx", model.SerializeToString())
    return snugfit("compile", source, "-o", "net.c", *options).stdout


def prove_onnx(model, feeds, *options) -> str:
    """Returns the summary."""
    summary = compile_onnx(model, *options)
    assert agrees(run_once(feeds.values()), session_of(model).run(None, feeds))
    return summary
