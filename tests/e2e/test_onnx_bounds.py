"""Sizes that depend on data hold for all data, against real runs of ONNX Runtime."""

import os

import pytest

from onnx_bounds import Program
from onnx_nodes import inferred

ROUNDS = int(os.environ.get("SNUGFIT_ROUNDS", "60"))
