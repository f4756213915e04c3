"""The order in which a step's operators run, with their reruns."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from .._cache import cached_plan
from .._errors import NoFitError
from .._plan import Plan, plan
from . import _costs as costs
from ._step import Step, Task

_RETRIES = 8


@dataclass(frozen=True)
class Settings:
    capacity: int | None
    effort: int | None
    flops_per_byte: float | None
    caches: bool


class Schedule:
    def __init__(self, step: Step, found: Plan, per_byte: float) -> None:
        self.step, self.plan = step, found
        self.runs = _defer_to_backward(step, [s.op for s in found.steps if s.op is not None])
        self.peak, self.at_peak = peak_of(step, self.runs)
        self.rerun_count = len(self.runs) - len(step.ops)
        self.added_flops = self._share_added(0)
        self.added_time = self._share_added(per_byte)

    def _share_added(self, per_byte: float) -> float:
        def cost(op: dict[str, Any]) -> float:
            moved = sum(self.step.tensors[name]["bytes"] for name in op["inputs"] + op["outputs"])
            return float(op["flops"] + per_byte * moved) if "flops" in op else 0

        each = list(map(cost, self.step.ops))
        return sum(each[op] for op in self.runs) / sum(each) - 1 if any(each) else 0

    def tasks_of(self, call: int) -> list[Task]:
        in_place = _live_ranges(self.step, self.runs)[1]
        tasks = (
            replace(self.step.tasks[op], is_in_place=now in in_place)
            for now, op in enumerate(self.runs)
        )
        return [task for task in tasks if task.call == call and task.kind != "nothing"]

    def peak_breakdown(self, count: int = 6) -> str:
        """What is live at the peak, by module."""
        held: Counter[str] = Counter()
        for name in self.at_peak:
            held[self.step.modules[name] or name] += self.step.tensors[name]["bytes"]
        rows = held.most_common(count)
        if rest := sum(held.values()) - sum(size for _, size in rows):
            rows.append((f"in {len(held) - count} more", rest))
        return "\n".join(f"  {size:>15,}  {name}" for name, size in rows)


def _defer_to_backward(step: Step, runs: list[int]) -> list[int]:
    """A call cannot run between its forward and its backward, so such runs move to the latter."""
    waiting: dict[int, list[int]] = {}
    moved = []
    for op in runs:
        task = step.tasks[op]
        if op == step.backward_starts[task.call]:
            moved += [op, *waiting.pop(task.call)]
        else:
            waiting.get(task.call, moved).append(op)
        if task.kind == "end_forward":
            waiting[task.call] = []
    return moved


def _live_ranges(step: Step, runs: list[int]) -> tuple[list[tuple[str, int, int]], set[int]]:
    """The live range of each tensor instance, and the runs that can work in place."""
    ranges: list[tuple[str, int, int]] = []
    latest: dict[str, int] = {}
    replaceable = []
    for now, op in enumerate(step.ops[op] for op in runs):
        replaceable += [(now, latest[name]) for _, name in op.get("inplace", [])]
        for name in op["inputs"]:
            if name in latest:
                ranges[latest[name]] = (name, ranges[latest[name]][1], now)
        for name in op["outputs"] + op.get("scratch", []):
            if "kind" not in step.tensors[name]:
                latest[name] = len(ranges)
                ranges.append((name, now, now))
    in_place = {now: index for now, index in replaceable if ranges[index][2] == now}
    for now, index in in_place.items():
        ranges[index] = (*ranges[index][:2], now - 1)
    return ranges, set(in_place)


def peak_of(step: Step, runs: list[int]) -> tuple[int, list[str]]:
    """The most bytes that are live at once, and those tensors."""
    ranges = _live_ranges(step, runs)[0]
    changes = [0] * (len(runs) + 1)
    for name, first, last in ranges:
        changes[first] += step.tensors[name]["bytes"]
        changes[last + 1] -= step.tensors[name]["bytes"]
    live = peak = when = 0
    for now, change in enumerate(changes):
        live += change
        peak, when = (live, now) if live > peak else (peak, when)
    return peak, [name for name, first, last in ranges if first <= when <= last]


def _search(step: Step, capacity: int | None, settings: Settings) -> Schedule:
    """Runs the planner. If nothing fits, it returns the smallest schedule found."""
    per_byte = settings.flops_per_byte
    per_byte = costs.flops_per_byte(step.device) if per_byte is None else per_byte
    options: dict[str, Any] = {"live_bytes": True, "effort": settings.effort}
    if capacity is not None:
        options |= {"capacity": capacity, "recompute": True, "flops_per_byte": per_byte}
    while True:
        try:
            found = (cached_plan if settings.caches else plan)(step.graph(), **options)
        except NoFitError as failure:
            if failure.best is None:  # One operator alone is too large, so nothing was searched.
                options["capacity"] = max(options["capacity"] * 9 // 8 + 1, _largest_results(step))
                continue
            found = failure.best
        return Schedule(step, found, per_byte)


def _largest_results(step: Step) -> int:
    made = (op["outputs"] + op.get("scratch", []) for op in step.ops)
    return int(max(sum(step.tensors[name]["bytes"] for name in names) for names in made))


def schedule_near(step: Step, capacity: int | None, settings: Settings) -> Schedule:
    """A schedule that fits, or else the smallest that was found."""
    best = latest = _search(step, capacity, settings)
    asked = capacity
    for _ in range(_RETRIES):
        if capacity is None or asked is None or best.peak <= capacity or latest.plan.size > asked:
            break
        asked -= latest.peak - capacity  # Deferring runs to their backward has raised the peak.
        latest = _search(step, max(asked, 0), settings)
        best = min(best, latest, key=lambda schedule: schedule.peak)
    return best


def schedule_in(step: Step, capacity: int | None, settings: Settings, reserve: int = 0) -> Schedule:
    """Raises NoFitError if none fits. `reserve` is a part of the capacity that is taken."""
    best = schedule_near(step, None if capacity is None else max(capacity - reserve, 0), settings)
    if capacity is None or best.peak + reserve <= capacity:
        return best
    # The search is a heuristic, so the message names a capacity that it really met.
    least = best.peak
    while (best := schedule_near(step, least, settings)).peak > least:
        least = max(best.peak, least + least // 100)
    raise NoFitError(
        f"no plan was found for the step in {capacity:,} bytes; it fits in {least + reserve:,}. "
        f"Its peak then holds:\n{best.peak_breakdown()}"
    )
