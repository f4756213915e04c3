"""Writes keywords.onnx: a small keyword spotter with random weights.

pip install onnx
python examples/make_keywords.py [OUTPUT]
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
keywords (float[1, 1, 49, 10] spectrum) => (float[1, 4] words) {
    stem = Conv<pads = [2, 1, 2, 1]>(spectrum, stem_filters)
    stem_out = Relu(stem)
    local = Conv<group = 24, pads = [1, 1, 1, 1]>(stem_out, local_filters)
    local_out = Relu(local)
    mixed = Conv(local_out, mixing_filters)
    mixed_out = Relu(mixed)
    pooled = GlobalAveragePool(mixed_out)
    flat = Flatten(pooled)
    scores = Gemm<transB = 1>(flat, head_weights, head_bias)
    words = Softmax(scores)
}
"""
SHAPES = {
    "stem_filters": (24, 1, 5, 3),
    "local_filters": (24, 1, 3, 3),
    "mixing_filters": (32, 24, 1, 1),
    "head_weights": (4, 32),
    "head_bias": (4,),
}


def make_model() -> onnx.ModelProto:
    random = np.random.RandomState(0)  # The same stream in every NumPy.
    model = parser.parse_model(MODEL)
    for name, shape in SHAPES.items():
        weights = random.normal(0, np.sqrt(2 / np.prod(shape[1:] or shape)), shape)
        model.graph.initializer.append(numpy_helper.from_array(weights.astype(np.float32), name))
    onnx.checker.check_model(model, full_check=True)
    return model


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument(
        "output", type=Path, nargs="?", default=Path(__file__).with_name("keywords.onnx")
    )
    onnx.save(make_model(), options.parse_args().output)


if __name__ == "__main__":
    main()
