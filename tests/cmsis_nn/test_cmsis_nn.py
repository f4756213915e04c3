"""Snugfit's facts and scratch for CMSIS-NN, against builds of the library."""

import os
import random
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest
from trials import EdgeMaker, describe

from command import PROGRAM, ROOT, write
from operators import INT8, INT16, OPERATORS
from tflite_builder import Model

HERE = Path(__file__).resolve().parent
LIBRARIES = Path(os.environ["SNUGFIT_CMSIS_NN"]).resolve()
ARM = ["arm-none-eabi-gcc", "-mthumb", "--specs=rdimon.specs"]
ARM += ["-Wl,--section-start=.vectors=0,-Ttext-segment=0x1000"]
# Its Cortex-M55 also runs code for the Cortex-M4.
BOARD = ["qemu-system-arm", "-M", "mps3-an547", "-display", "none", "-nic", "none", "-semihosting"]
# The compiler and the emulator.
TOOLS = {
    "plain": (["cc"], []),
    "dsp": ([*ARM, "-mcpu=cortex-m4"], [*BOARD, "-kernel"]),
    "mve": ([*ARM, "-mcpu=cortex-m55", "-mfloat-abi=hard"], [*BOARD, "-kernel"]),
}
VARIANTS = [name for name in TOOLS if (LIBRARIES / name / "libcmsis-nn.a").exists()]
assert VARIANTS, f"SNUGFIT_CMSIS_NN: {LIBRARIES} holds no plain/, dsp/ or mve/libcmsis-nn.a"

INSTANCES = 400
PATIENCE_SECONDS = 120
LAYERS = ["CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "MAX_POOL_2D"]
KERNELS = [
    *(
        (name, dtype, OPERATORS[name][0])
        for name in [*LAYERS, "FULLY_CONNECTED", "ADD", "MUL", "SOFTMAX"]
        for dtype in [INT8, INT16]
    ),
    *((name, INT8, OPERATORS[name][0]) for name in ["MAXIMUM", "MINIMUM", "PAD", "TRANSPOSE"]),
    ("SOFTMAX", INT8, EdgeMaker.widening_softmax),
]


def output_of(*command) -> list[list[str]]:
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert result.returncode == 0, result.stderr
    return [line.split() for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def lister(tmp_path_factory):
    program = tmp_path_factory.mktemp("lister") / "list_facts"
    sources = [HERE / "list_facts.c", PROGRAM.parent / "libsnugfit.a"]
    output_of(
        "cc", f"-I{ROOT}/include", f"-I{ROOT}/src", *sources, "-lz", "-pthread", "-o", program
    )
    return program


@dataclass
class Library:
    family: str
    command: list

    def run(self, trials) -> list[list[str]]:
        write("trials.txt", "".join(" ".join(map(str, trial)) + "\n" for trial in trials))
        results = output_of(*self.command)
        assert len(results) == len(trials)
        return results

    def harmful(self, trials):
        verdicts = [verdict for *_, verdict in self.run(trials)]
        assert "refused" not in verdicts
        return [
            trial for trial, verdict in zip(trials, verdicts, strict=True) if verdict == "differs"
        ]


@pytest.fixture(scope="module", params=VARIANTS)
def library(request, tmp_path_factory):
    compiler, emulator = TOOLS[request.param]
    for tool in compiler[:1] + emulator[:1]:
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")
    program = tmp_path_factory.mktemp(request.param) / "harness"
    sources = [HERE / "harness.c", LIBRARIES / request.param / "libcmsis-nn.a"]
    output_of(*compiler, "-O1", f"-I{LIBRARIES}/Include", *sources, "-lm", "-o", program)
    return Library(f"cmsis-nn-{request.param}", [*emulator, program])


class Sample:
    def __init__(self, lister, family, name, dtype, method):
        self.name, self.model = name, Model()
        maker = EdgeMaker(self.model.main, random.Random(f"{name} {dtype}"))
        for _ in range(INSTANCES):
            self.model.main.output(*method(maker, name, maker.image(dtype)))
        operators = enumerate(self.model.main.table.operators)
        self.ops = {id: op for id, op in operators if op.opcodeIndex == self.model.opcode(name)}
        self.stated = defaultdict(list)
        listed = output_of(lister, write("model.tflite", self.model.to_bytes()), family)
        for id, kind, amount, source in listed:
            self.stated[int(id), kind].append((int(amount), int(source)))

    def trials(self, kind, shift=0):
        """`shift` moves the output up by that many of its elements."""
        return [
            (self.name, distance + shift * fields[1], *fields)
            for id, op in self.ops.items()
            for distance, source in self.stated[id, kind]
            if (fields := describe(self.model, self.name, op, source))
        ]


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda k: f"{k[0]}-{k[1]}-{k[2].__name__}")
def test_a_fact_is_harmless(lister, library, kernel):
    sample = Sample(lister, library.family, *kernel)
    trials = sample.trials("view") + sample.trials("overwrite")
    trials += [trial for shift in [0, -1, -3] for trial in sample.trials("trail", shift)]
    assert len(trials) > INSTANCES / 10
    assert library.harmful(trials) == []


@pytest.mark.parametrize("name", ["CONV_2D", "FULLY_CONNECTED"])
def test_the_leads_of_the_reference_kernels_do_harm(lister, library, name):
    assert library.harmful(
        Sample(lister, "reference", name, INT8, OPERATORS[name][0]).trials("trail")
    )


# MAX_POOL_2D has a pixel to spare wherever memcpy happens to run forward.
@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D"])
def test_a_lead_one_element_short_does_harm(lister, library, name):
    trials = Sample(lister, library.family, name, INT8, OPERATORS[name][0]).trials("trail", 1)
    assert library.harmful([trial for trial in trials if trial[1] <= 0])


@pytest.mark.parametrize(
    "kernel",
    [
        *(kernel for kernel in KERNELS if kernel[0] in LAYERS),
        ("TRANSPOSE_CONV", INT8, EdgeMaker.transposed_conv),
    ],
    ids=lambda k: f"{k[0]}-{k[1]}",
)
def test_the_scratch_is_what_the_library_asks_for(lister, library, kernel):
    sample = Sample(lister, library.family, *kernel)
    source = 2 if sample.name == "TRANSPOSE_CONV" else 0
    trials = [
        (sample.name, 0, *describe(sample.model, sample.name, op, op.inputs[source]))
        for op in sample.ops.values()
    ]
    for id, trial, (*asked, _) in zip(sample.ops, trials, library.run(trials), strict=True):
        rounded = [-(-int(size) // 16) * 16 for size in asked if int(size)]
        assert [size for size, _ in sample.stated[id, "scratch"]] == rounded, trial
