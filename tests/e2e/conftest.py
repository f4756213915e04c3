import os
from collections import Counter

import pytest

pytest.register_assert_rewrite("command", "proof", "tile_proof")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_collection_modifyitems(items):
    """SNUGFIT_SAMPLE=N keeps every nth case of each test, and at least one.

    SNUGFIT_SAMPLE_SEED chooses which.
    """
    stride = int(os.environ.get("SNUGFIT_SAMPLE", "1"))
    seed = int(os.environ.get("SNUGFIT_SAMPLE_SEED", "0"))
    tests = [item.nodeid.partition("[")[0] for item in items]
    cases, seen, kept = Counter(tests), Counter(), []
    for item, test in zip(items, tests, strict=True):
        if seen[test] % stride == seed % min(stride, cases[test]):
            kept.append(item)
        seen[test] += 1
    items[:] = kept
