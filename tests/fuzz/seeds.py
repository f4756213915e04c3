"""seeds.py COMMAND FOLDER: writes FOLDER/TARGET/seeds/* and FOLDER/TARGET/words for each target."""

import gzip
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import forward_graphs
import onnx_networks
import onnx_nodes
import operators
import random_buffers
import random_cnns
import random_models
import sharding_instances
import test_hlo
import test_hlo_random
import test_ini
import test_onnx_random_shapes as onnx_random
import test_onnx_runtime_shapes as onnx_cases
import test_trace
from tflite_builder import Model

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SEPARATOR, SETTING_BYTES = b"\n====\n", 8
WITH_A_TARGET = b"\2".ljust(SETTING_BYTES, b"\0")
READERS = {
    "tflite": "formats/tflite",
    "tile": "formats/tflite",
    "onnx": "formats/onnx",
    "onnx-c": "formats/onnx codegen/import/onnx",
    "hlo": "formats/hlo",
    "ini": "formats/nntrainer",
    "ini-c": "formats/nntrainer",
    "graph": "formats/native/graph ir/graph ops",
    "csv": "formats/native/csv",
    "trace": "formats/native/trace",
    "profile": "formats/native/trace",
    "iopddl": "formats/iopddl",
    "answer": "formats/iopddl",
    "assignment": "formats/hlo",
    "plan": "formats/native/plan formats/native/graph",
    "target": "formats/native/target formats/native/graph",
}
EDGES = [2**bits + step for bits in (16, 30, 31, 32, 46, 62, 63, 64) for step in (-1, 0)]
USUAL_WORDS = [*map(str, EDGES), "-1", "1e308", "1e-320", "null", "true", "\\u0000", "\\ud800"]


def words(target):
    """The short strings of the target's reader, so that no keyword is ever missing."""
    found = set(USUAL_WORDS)
    for folder in READERS[target].split():
        assert (ROOT / "src" / folder).is_dir(), folder
        for source in (ROOT / "src" / folder).rglob("*.[ch]"):
            text = re.sub(r"#include.*", "", source.read_text())
            found.update(re.findall(r'"([\w.:\[\]=-]{2,32})"', text))
    entries = {word.encode() for word in found}
    if target.startswith("onnx"):
        entries = {bytes([len(word)]) + word for word in entries}
    return "".join('"' + "".join(f"\\x{b:02x}" for b in word) + '"\n' for word in sorted(entries))


def one_operator(name):
    model, chance = Model(), random.Random(name)
    maker = operators.Maker(model.main, chance)
    x = maker.image(chance.choice(operators.OPERATORS[name][1]))
    for result in operators.add_operator(maker, name, x):
        model.main.output(result)
    return model.to_bytes()


def onnx_sketches():
    cases = [(21, *case.values, onnx_nodes.MICROSOFT) for case in onnx_cases.CONTRIBUTED]
    cases += [(*getattr(case, "values", case), "") for case in onnx_cases.BY_OPSET]
    for opset, operator, operands, settings, domain in cases:
        sketch = onnx_nodes.Sketch(opset)
        sketch.add(operator, *operands, **{"domain": domain, **settings})
        yield sketch
    makers = "convolution transposed_convolution pool slicing resizing einsum shape_arithmetic"
    for seed, maker in enumerate(makers.split() * 4):
        sketch = onnx_nodes.Sketch(22)
        getattr(onnx_random, maker)(sketch, random.Random(seed))
        yield sketch
    rules = (ROOT / "src" / "formats" / "onnx" / "operators").glob("*.c")
    for operator in re.findall(r'{"(\w+)", ', "".join(rule.read_text() for rule in sorted(rules))):
        for others in ([], [[1, 2]], [onnx_nodes.fed(2, 3, 4), [1]]):
            sketch = onnx_nodes.Sketch()
            sketch.add(operator, onnx_nodes.fed(2, 3, 4), *others, axis=1)
            yield sketch


def generated():
    for sketch in onnx_sketches():
        yield "onnx", sketch.model().SerializeToString()
    for text in test_hlo.SPELLINGS.values():
        yield "hlo", re.sub(r"\bV\b", "f32[256]", text)
    for name in operators.OPERATORS:
        yield "tflite", one_operator(name)
    for shapes, properties, *_ in test_ini.LAYERS:
        yield "ini", test_ini.one_layer(shapes, properties)
    for seed in range(16):
        chance = random.Random(seed)
        yield "tflite", random_models.random_model(seed, with_calls=True).to_bytes()
        yield "tflite", random_cnns.random_cnn(seed)
        yield "tile", random_cnns.random_cnn(seed)
        yield "onnx", onnx_networks.Network(seed, 4, seed % 3).model.SerializeToString()
        yield "hlo", test_hlo_random.Module(chance).text
        yield "graph", json.dumps(forward_graphs.random_forward(chance)[0].file())
        yield "csv", random_buffers.random_csv(3 + 2 * seed)
        problem = sharding_instances.random_problem(seed, 6 + seed)
        yield "iopddl", json.dumps({"problem": problem})
    yield "trace", test_trace.TRACE
    yield "trace", gzip.compress(test_trace.TRACE.encode())
    yield "profile", (ROOT / "examples" / "profile.json.gz").read_bytes()


def listed():
    for line in (HERE / "seeds.txt").read_text().splitlines():
        target, *paths = line.split()
        yield target, SEPARATOR.join((ROOT / path).read_bytes() for path in paths)


def results(command, target, content):
    """What the command makes of a seed is a seed too."""

    def made(verb, name):
        Path(name).unlink(missing_ok=True)
        run = [command, verb, "-", "-o", name, *(["--effort=0"] if verb != "convert" else [])]
        subprocess.run(run, input=content, capture_output=True)
        return [Path(name).read_bytes()] if Path(name).exists() else []

    if target == "iopddl":
        yield from (("answer", content + SEPARATOR + a) for a in made("shard", "out.json"))
    if target in ("graph", "csv", "hlo", "tflite"):
        yield from (("plan", content + SEPARATOR + plan) for plan in made("plan", "out.json"))
    if target == "csv":
        yield from (("plan", content + SEPARATOR + plan) for plan in made("plan", "out.csv"))
    if target == "tflite":
        yield from ((target, model) for model in made("plan", "out.tflite"))
    if target in ("hlo", "tflite"):
        yield from (("graph", graph) for graph in made("convert", "out.json"))


def main(command, folder):
    seeds = [(t, c.encode() if isinstance(c, str) else c) for t, c in [*listed(), *generated()]]
    seeds += [made for seed in seeds[::5] for made in results(command, *seed)]
    seeds += [(f"{t}-c", content) for t, content in seeds if f"{t}-c" in READERS]
    for target in READERS:
        (folder / target / "seeds").mkdir(parents=True, exist_ok=True)
        (folder / target / "words").write_text(words(target))
    for number, (target, content) in enumerate(seeds):
        others = random.Random(number).randbytes(SETTING_BYTES)
        for variant, settings in enumerate([bytes(SETTING_BYTES), others, WITH_A_TARGET]):
            (folder / target / "seeds" / f"{number}-{variant}").write_bytes(content + settings)


if __name__ == "__main__":
    arguments = [Path(argument).resolve() for argument in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(*arguments)
