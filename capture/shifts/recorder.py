"""Records layout shifts on a Playwright page, sync or async, with the semantics of Silvery's capture API."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field, json

from tiebreak.capture.shifts.findings import STORM, is_impossible
from tiebreak.capture.shifts.model import Culprit, Reason, Rect, cumulative_layout_shift
from tiebreak.capture.shifts.readers.objects import BlockShift, TestName
from tiebreak.capture.storage import write_atomically
from tiebreak.capture.tab import script

if TYPE_CHECKING:
    from playwright import async_api, sync_api

STRICT_VARIABLE = "TIEBREAK_STRICT"
Classifier = Callable[[str, Rect, Rect, float], Reason]  # block, from, to, and the frame's time in ms since the epoch
_TAKE = "window.tiebreakShifts?.take() ?? '{}'"
_STABLE = "([quiet, limit]) => window.tiebreakShifts?.stable(quiet, limit) ?? true"


class CLSReport(Struct, rename="camel"):
    shifts: list[BlockShift]
    cumulative_score: float  # the web's CLS: every reason but what followed the user's input
    unexpected_shifts: list[BlockShift]
    problems: list[str]  # storms and impossible rects
    url: str
    test: TestName

    def write(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path), json.format(json.encode(self), indent=1) + b"\n")


class UnexpectedLayoutShiftError(AssertionError):
    def __init__(self, shifts: list[BlockShift]) -> None:
        self.shifts, self.score = shifts, _score(shifts)
        worst = sorted(shifts, key=lambda shift: -(shift.score or 0))
        lines = [
            f"  {s.block_id}: {s.from_rect} → {s.to_rect}{f', as {s.cause.description}' if s.cause else ''}"
            for s in worst[:5]
        ]
        lines += [f"  ... and {len(worst) - 5} more"] * (len(worst) > 5)
        heading = f"[{STRICT_VARIABLE}=cls] {len(shifts)} unexpected layout shift(s), score {self.score:.4f}:"
        super().__init__("\n".join([heading, *lines]))


class _Source(Struct):
    block: str
    before: Rect
    after: Rect
    cause: Culprit | None


class _Frame(Struct, rename="camel"):
    time: float
    score: float
    by_user: bool
    is_counted: bool  # towards CLS
    sources: list[_Source]


class _Taken(Struct):
    origin: float = 0
    frames: list[_Frame] = field(default_factory=list)


def is_strict() -> bool:
    """`cls`, or a tier of 2 or more, turns the check on. `!cls` turns it off."""
    words = [word.strip() for word in os.environ.get(STRICT_VARIABLE, "").split(",")]
    return "!cls" not in words and any(word == "cls" or (word.isdecimal() and int(word) >= 2) for word in words)


def _score(shifts: list[BlockShift]) -> float:
    return cumulative_layout_shift({shift.frame_timestamp or 0: shift.score or 0 for shift in shifts}.items())


class _Capture:
    """All of a recorder but the waiting."""

    def __init__(self, report_path: str | os.PathLike[str] | None, test: TestName | None) -> None:
        self.report_path, self.test = report_path, test or TestName()
        self._classifier: Classifier | None = None
        self._is_active = self._is_installed = False

    def _begin(self, classifier: Classifier | None) -> bool:
        """Returns whether the page still needs the script for its later navigations."""
        if self._is_active:
            raise RuntimeError("A layout-shift capture has already begun: end or cancel it first")
        needs_script = not self._is_installed
        self._classifier, self._is_active, self._is_installed = classifier, True, True
        return needs_script

    def cancel(self) -> None:
        """Discards the capture, if there is one."""
        self._is_active = False

    def _end(self, taken: str, url: str, is_gated: bool) -> CLSReport:
        if not self._is_active:
            raise RuntimeError("No layout-shift capture has begun")
        self._is_active = False
        page, shifts, counted = json.decode(taken, type=_Taken), [], []
        for frame in page.frames:
            for source in frame.sources:
                facts = source.block, source.before, source.after, page.origin + frame.time
                reason: Reason = (
                    "user-action" if frame.by_user else self._classifier(*facts) if self._classifier else "unexpected"
                )
                shifts.append(BlockShift(*facts, reason, frame.score, source.cause))
            counted += [(frame.time, frame.score)] * frame.is_counted
        unexpected = [shift for shift in shifts if shift.reflow_reason == "unexpected"]
        storms = Counter(shift.block_id for shift in unexpected)
        problems = [f"{block} shifted {count} times: a storm" for block, count in storms.items() if count >= STORM]
        problems += [
            f"{s.block_id} has an impossible rect"
            for s in shifts
            if is_impossible(s.from_rect) or is_impossible(s.to_rect)
        ]
        report = CLSReport(shifts, cumulative_layout_shift(counted), unexpected, problems, url, self.test)
        if self.report_path:
            report.write(self.report_path)
        if unexpected and is_gated and is_strict():
            raise UnexpectedLayoutShiftError(unexpected)
        return report


class Recorder(_Capture):
    """For a page of Playwright's sync API. A capture covers the page's last navigation."""

    def __init__(
        self, page: "sync_api.Page", report_path: str | os.PathLike[str] | None = None, test: TestName | None = None
    ) -> None:
        super().__init__(report_path, test)
        self.page = page

    def begin(self, classifier: Classifier | None = None) -> None:
        if self._begin(classifier):
            self.page.add_init_script(script("shifts"))
        self.page.evaluate(script("shifts"))
        self.wait_for_layout_stable(quiet_ms=0)  # so that earlier changes have been drawn, and are left out
        self.page.evaluate(_TAKE)

    def wait_for_layout_stable(self, quiet_ms: float = 200, timeout_ms: float = 5_000) -> bool:
        """False if the page was still changing when the time ran out."""
        return bool(self.page.evaluate(_STABLE, [quiet_ms, timeout_ms]))

    def end(self) -> CLSReport:
        self.wait_for_layout_stable(quiet_ms=0)
        return self._end(self.page.evaluate(_TAKE), self.page.url, True)


class AsyncRecorder(_Capture):
    """The same as Recorder, for a page of Playwright's async API."""

    def __init__(
        self, page: "async_api.Page", report_path: str | os.PathLike[str] | None = None, test: TestName | None = None
    ) -> None:
        super().__init__(report_path, test)
        self.page = page

    async def begin(self, classifier: Classifier | None = None) -> None:
        if self._begin(classifier):
            await self.page.add_init_script(script("shifts"))
        await self.page.evaluate(script("shifts"))
        await self.wait_for_layout_stable(quiet_ms=0)
        await self.page.evaluate(_TAKE)

    async def wait_for_layout_stable(self, quiet_ms: float = 200, timeout_ms: float = 5_000) -> bool:
        return bool(await self.page.evaluate(_STABLE, [quiet_ms, timeout_ms]))

    async def end(self, is_gated: bool = True) -> CLSReport:
        await self.wait_for_layout_stable(quiet_ms=0)
        return self._end(await self.page.evaluate(_TAKE), self.page.url, is_gated)
