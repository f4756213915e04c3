"""Writes bulge.tflite and bulge.onnx, small models worth tiling. Needs PYTHONPATH=examples."""

from pathlib import Path

import onnx

from make_model import Network

network = Network(seed=1)
x = network.graph.input(network.graph.tensor((1, 24, 24, 1), "int8", 1 / 128, name="image"))
x = network.conv(x, 32, size=3, stride=1, name="widen")
network.graph.output(network.conv(x, 1, size=1, stride=1, name="narrow"))
Path(__file__).with_name("bulge.tflite").write_bytes(network.model.to_bytes())

BULGE = """<ir_version: 8, opset_import: ["" : 13]>
bulge (float[1, 1, 32, 32] x) => (float[1, 1, 8, 8] y)
<float[8, 1, 1, 1] wide = {1, 2, 3, 4, 5, 6, 7, 8},
 float[1, 8, 1, 1] narrow = {1, 2, 3, 4, 5, 6, 7, 8}> {
    a = Conv(x, wide)
    b = MaxPool<kernel_shape = [3, 3], strides = [4, 4], pads = [1, 1, 1, 1]>(a)
    y = Conv(b, narrow)
}"""
onnx.save(onnx.parser.parse_model(BULGE), Path(__file__).with_name("bulge.onnx"))
