"""The summary, curve and report of a step's plan."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from .._pack import Tie, pack
from .._plan import check
from .._values import StrPath
from ._schedule import Schedule, Settings, peak_of, schedule_near

_CURVE_EFFORT = 3
_CURVE_STEP = 0.85


def _ties_of(buffers: list[dict[str, Any]]) -> Iterator[Tie]:
    """In a plan for live bytes, only the buffers of one allocation overlap."""
    anchor = end = 0
    for index in sorted(range(len(buffers)), key=lambda index: buffers[index]["offset"]):
        offset = buffers[index]["offset"]
        if offset < end:
            yield Tie(index, anchor, offset - buffers[anchor]["offset"])
        else:
            anchor = index
        end = max(end, offset + buffers[index]["size"])


@dataclasses.dataclass(frozen=True)
class Point:
    """A point of the curve. The added time and flops are estimated fractions: 0.1 is 10%."""

    bytes: int
    added_time: float
    added_flops: float


class Explanation:
    """The plan of one step. Printing it gives the summary and the curve."""

    def __init__(self, schedule: Schedule, settings: Settings) -> None:
        self._schedule, self._settings = schedule, settings
        self.peak: int = schedule.peak
        self.rerun_count: int = schedule.rerun_count
        self.added_time: float = schedule.added_time
        self.added_flops: float = schedule.added_flops

    @property
    def summary(self) -> str:
        step, capacity = self._schedule.step, self._settings.capacity
        verdict = ""
        if capacity is not None:
            verb = "fits" if self.peak <= capacity else "is over"
            verdict = f", which {verb} the capacity of {capacity:,}"
        given = peak_of(step, list(range(len(step.ops))))[0]
        graphs = f" It has {len(step.calls)} graphs." * (len(step.calls) > 1)
        return (
            f"The step needs {self.peak:,} bytes beside its weights and batch{verdict}.\n"
            f"In PyTorch's order it needs {given:,}.{graphs}\n"
            f"{self.rerun_count} operators run again, which adds about {self.added_time:.0%} to "
            f"the time and {self.added_flops:.0%} to the flops.\n\n"
            f"The peak holds:\n{self._schedule.peak_breakdown()}\n"
        )

    @cached_property
    def curve(self) -> tuple[Point, ...]:
        """Memory against time, from no reruns down to the least that a quick search finds."""
        step = self._schedule.step
        quick = dataclasses.replace(self._settings, effort=_CURVE_EFFORT, caches=False)
        found = [schedule_near(step, None, quick)]
        while (
            lower := schedule_near(step, int(found[-1].peak * _CURVE_STEP), quick)
        ).peak < 0.99 * found[-1].peak:
            found.append(lower)
        points: list[Point] = []
        for schedule in sorted([*found, self._schedule], key=lambda s: (s.peak, s.added_time)):
            if not points or schedule.added_time < points[-1].added_time:
                points.append(Point(schedule.peak, schedule.added_time, schedule.added_flops))
        return tuple(reversed(points))

    def save(self, *paths: StrPath) -> None:
        """Writes the report (.html) or the picture (.svg), with the tensors in one arena."""
        plan = json.loads(self._schedule.plan.to_bytes("plan"))
        buffers = plan["buffers"]
        ranges = ([buffer[key] for buffer in buffers] for key in ("lower", "upper", "size"))
        packing = pack(*ranges, ties=list(_ties_of(buffers)), effort=2)
        for buffer, offset in zip(buffers, packing.offsets, strict=True):
            buffer["offset"] = int(offset)
        plan["memories"][0] |= {"size": packing.size, "lower_bound": packing.lower_bound}
        del plan["live_bytes"]
        check(self._schedule.step.graph(), plan, recompute=True).save(*paths)

    def __str__(self) -> str:
        rows = [
            f"  {p.bytes:>15,}  {p.added_time:>+5.0%}  {p.added_flops:>+5.0%}" for p in self.curve
        ]
        return "\n".join([self.summary, f"  {'bytes':>15}   time  flops", *rows])
