"""Layout shifts, whichever tool reported them."""

from collections.abc import Iterable
from math import hypot
from typing import Literal

from msgspec import Struct, field

Reason = Literal["unexpected", "user-action", "animation", "content-arrival"]


class Rect(Struct, frozen=True):
    x: float
    y: float
    width: float
    height: float

    def __str__(self) -> str:
        return f"({round(self.x, 1):g},{round(self.y, 1):g} {round(self.width, 1):g}×{round(self.height, 1):g})"


class Culprit(Struct, frozen=True, omit_defaults=True):
    """What moved a block."""

    description: str
    element: str = ""  # a selector for it, or for its place
    sheet: str = ""
    rule: str = ""  # the selector of a rule in that sheet
    clue: str = ""  # text to look for in the source, where there is no element to point at


class Shift(Struct, frozen=True):
    block: str  # Silvery's path, or a selector; empty where the report dropped it
    is_web: bool
    score: float  # in the tool's own formula
    before: Rect | None = None
    after: Rect | None = None
    reason: Reason = "unexpected"
    time: float | None = None  # which frame it was in
    culprit: Culprit | None = None


class Run(Struct):
    """One test, or one page load."""

    test: str = ""
    file: str = ""  # the test's, as the report wrote it
    line: int = 0
    url: str = ""
    shifts: list[Shift] = field(default_factory=list)
    lost: int = 0  # unexpected shifts that the report counts but does not list
    advice: str = ""  # how to get them
    is_unsure: bool = False  # the lost items are shifts only if the test's line says so
    problems: list[str] = field(default_factory=list)
    total: float | None = None  # the score that the tool itself gave

    @property
    def score(self) -> float:
        if self.total is not None:
            return self.total
        counted = (shift for shift in self.shifts if shift.is_web and shift.reason != "user-action")
        frames = {shift.time or 0: shift.score for shift in counted}
        return cumulative_layout_shift(frames.items()) + sum(shift.score for shift in self.shifts if not shift.is_web)


def terminal_shift(
    block: str, before: Rect, after: Rect, reason: Reason = "unexpected", time: float | None = None
) -> Shift:
    """Scored as Silvery does: the larger area times the distance, in cells."""
    area = max(before.width * before.height, after.width * after.height)
    return Shift(block, False, area * hypot(after.x - before.x, after.y - before.y), before, after, reason, time)


def cumulative_layout_shift(frames: Iterable[tuple[float, float]]) -> float:
    """The web's CLS, from each frame's time in ms and score: the worst cluster with gaps under 1 s, up to 5 s long."""
    worst = cluster = 0.0
    first = last = float("-inf")
    for time, score in sorted(frames):
        if time - last >= 1000 or time - first >= 5000:
            cluster, first = 0.0, time
        cluster, last = cluster + score, time
        worst = max(worst, cluster)
    return worst
