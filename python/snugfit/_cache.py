"""Keeps plans between runs of a program. Each is checked again when it is read."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import Any

from ._errors import Error
from ._library import lib
from ._plan import Plan, check, plan

_FOR_THE_CHECK = ("capacity", "recompute", "live_bytes")


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("SNUGFIT_CACHE") or Path(caches, "snugfit"))


def cached_plan(graph: dict[str, Any], **options: Any) -> Plan:
    """As `plan`. A cache that is damaged, or cannot be written, only costs the time."""
    key = json.dumps([lib.snug_version().decode(), graph, options], sort_keys=True)
    path = cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
    with contextlib.suppress(Error):
        return check(
            graph, path, **{name: options[name] for name in _FOR_THE_CHECK if name in options}
        )
    found = plan(graph, **options)
    with contextlib.suppress(Error, OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        found.save(path)
    return found
