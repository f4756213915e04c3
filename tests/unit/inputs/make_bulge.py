"""Writes bulge.tflite, about the least model that is worth tiling. Needs PYTHONPATH=examples."""

from pathlib import Path

from make_model import Network

network = Network(seed=1)
x = network.graph.input(network.graph.tensor((1, 24, 24, 1), "int8", 1 / 128, name="image"))
x = network.conv(x, 32, size=3, stride=1, name="widen")
network.graph.output(network.conv(x, 1, size=1, stride=1, name="narrow"))
Path(__file__).with_name("bulge.tflite").write_bytes(network.model.to_bytes())
