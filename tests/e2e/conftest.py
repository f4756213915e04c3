import os
from collections import Counter

import pytest

pytest.register_assert_rewrite("command", "proof", "tile_proof")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_collection_modifyitems(items):
    """SNUGFIT_SAMPLE=N keeps every nth case of each test, and so at least one."""
    stride, seen, kept = int(os.environ.get("SNUGFIT_SAMPLE", "1")), Counter(), []
    for item in items:
        test = item.nodeid.partition("[")[0]
        if seen[test] % stride == 0:
            kept.append(item)
        seen[test] += 1
    items[:] = kept
