"""These tests run only if SNUGFIT_CMSIS_NN names a folder with CMSIS-NN's Include and a build:

    plain/libcmsis-nn.a   by cc, for the host
    dsp/libcmsis-nn.a     with -mcpu=cortex-m4 -mthumb
    mve/libcmsis-nn.a     with -mcpu=cortex-m55 -mthumb -mfloat-abi=hard

The Arm builds need arm-none-eabi-gcc with newlib, and run on qemu-system-arm's Cortex-M55.
"""

import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))


class Skipped(pytest.Item):
    def runtest(self):
        pytest.skip("needs SNUGFIT_CMSIS_NN, a build of CMSIS-NN (see conftest.py)")


class WithoutLibrary(pytest.File):
    """A module that cannot be imported without the library counts as one skipped test."""

    def collect(self):
        yield Skipped.from_parent(self, name="all")


def pytest_pycollect_makemodule(module_path, parent):
    if not os.environ.get("SNUGFIT_CMSIS_NN"):
        return WithoutLibrary.from_parent(parent, path=module_path)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
