"""Tiles a model, reads the summary, and proves the result on TFLite Micro."""

import re
from dataclasses import dataclass
from pathlib import Path

import micro
from command import macro, snugfit, write
from offline_plan import unpack
from tflite_builder import schema

# A small network has few weights, so a few more operators are a large share of its file.
QUICKLY = ("--tile", "--effort=1", "--extra-size=10000")
ROOM_TO_SET_UP = 256
OPERATOR_NAMES = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}

FEATURES = "row-tiles groups tiles kept-halos recomputed-halos padded-tiles spare-rows"
STYLES = {
    "any": FEATURES,
    "kept, padded": "row-tiles kept-halos padded-tiles",
    "kept, spare rows": "row-tiles kept-halos spare-rows",
    "recomputed, padded": "row-tiles recomputed-halos padded-tiles",
    "recomputed, spare rows": "row-tiles recomputed-halos spare-rows",
    "tiles": "tiles kept-halos recomputed-halos padded-tiles spare-rows",
    "groups": "groups",
}


def in_style(style):
    others = [name for name in FEATURES.split() if name not in STYLES[style].split()]
    return ["--extra-work=100", *(["--without", ",".join(others)] if others else [])]


@dataclass
class Tiling:
    model: bytes
    summary: str

    @property
    def paragraph(self):
        """What the summary says of tiling, on one line. Empty if the model was not tiled."""
        found = re.search(r"^Tiled.*?(?=\n\n|\Z)", self.summary, re.MULTILINE | re.DOTALL)
        return " ".join(found[0].split()) if found else ""

    def figure(self, pattern):
        """The number that stands where `pattern` has a #."""
        return float(
            re.search(pattern.replace("#", r"(-?[\d,.]*\d)"), self.paragraph)[1].replace(",", "")
        )

    @property
    def added_to_tail(self):
        return self.figure("own data grows by at most #")


def tiled(model: bytes, *options) -> Tiling:
    outputs = ["-o", "tiled.tflite", "-o", "arena.h"]
    summary = snugfit("plan", write("model.tflite", model), *QUICKLY, *options, *outputs).stdout
    return Tiling(Path("tiled.tflite").read_bytes(), summary)


def operators_of(root):
    """The name and table of each operator of the main subgraph."""
    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in root.operatorCodes]
    return [(OPERATOR_NAMES[codes[op.opcodeIndex]], op) for op in root.subgraphs[0].operators]


def names_in(model: bytes):
    return [name for name, _ in operators_of(unpack(model))]


def prove_tiled(model: bytes, *options) -> tuple[Tiling, micro.Run, micro.Run]:
    """Also returns the runs of the original and of the tiled model."""
    before, tiling = micro.run(model), tiled(model, *options)
    assert len(set(map(tuple, before.outputs))) > 1, "constant outputs prove nothing"
    after = micro.run(tiling.model)
    assert after.outputs == before.outputs
    assert after.head == macro("arena.h", "TENSOR_BYTES")
    assert after.arena <= before.arena
    assert f"Tensors need {after.head:,} bytes" in snugfit("check", "tiled.tflite").stdout
    if not tiling.paragraph:
        assert re.search("No tiling was found|Tiling is not needed", tiling.summary)
        assert sorted(names_in(tiling.model)) == sorted(names_in(model))
        return tiling, before, after
    tight = micro.run(tiling.model, after.arena + ROOM_TO_SET_UP, invocations=1)
    # That kernel pads with a number that it never sets, and only a large arena comes zeroed.
    assert "SPACE_TO_BATCH_ND" in names_in(tiling.model) or tight.outputs[0] == before.outputs[0]
    modelled, measured = tiling.added_to_tail, after.tail - before.tail
    assert measured <= modelled <= measured + max(0.1 * measured, 512)
    return tiling, before, after
