import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))


class Skipped(pytest.Item):
    def runtest(self):
        pytest.skip("needs SNUGFIT_CMSIS_NN, a build of CMSIS-NN (docs/tflite.md)")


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
