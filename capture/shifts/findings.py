"""layout-shift: puts each shift on the line of the block that moved."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from tiebreak.capture.shifts.locate import Locator, project_path
from tiebreak.capture.shifts.model import Culprit, Reason, Rect, Run, Shift
from tiebreak.cascade.findings import Finding, Related, Severity
from tiebreak.cascade.selector_parser import parse_selector
from tiebreak.cascade.text import Span, counted, shorten

CODE = "layout-shift"
STORM = 5  # shifts of one block in one run


class Report(Struct, frozen=True):
    name: str  # its path from the root, where it has one
    runs: list[Run]
    time: float | None = None  # when it was written


def classified(run: Run, reasons: Mapping[str, Reason]) -> Run:
    """A pattern is tried on the whole block and on each of its segments. Only * and ? are special in it."""

    def reason(shift: Shift) -> Reason:
        names = [shift.block, *(segment.strip() for segment in shift.block.split(">"))]
        names += [name.partition("#")[2] for name in names]
        fitting = (
            why for pattern, why in reasons.items() if any(fnmatchcase(n, pattern.replace("[", "[[]")) for n in names)
        )
        return next(fitting, shift.reason)

    return replace(run, shifts=[replace(shift, reason=reason(shift)) for shift in run.shifts]) if reasons else run


def _delta(shift: Shift) -> tuple[float, float] | None:
    return (shift.after.x - shift.before.x, shift.after.y - shift.before.y) if shift.before and shift.after else None


def _folded(shifts: Sequence[Shift]) -> dict[int, list[Shift]]:
    """By index, each shift that did not merely ride along with a parent, and those that rode along with it."""
    kept: dict[int, list[Shift]] = {}
    carriers: dict[object, int] = {}
    for at in sorted(range(len(shifts)), key=lambda at: shifts[at].block.count(" > ")):
        shift, names = shifts[at], shifts[at].block.split(" > ")
        motion = _delta(shift), shift.time, shift.reason
        parents = (carriers.get((" > ".join(names[:depth]), motion)) for depth in range(1, len(names)))
        parent = next((each for each in parents if each is not None), None) if _delta(shift) else None
        if parent is None:
            kept[at], carriers[shift.block, motion] = [], at
        else:
            kept[parent].append(shift)
    return dict(sorted(kept.items()))


def score_text(score: float, is_web: bool) -> str:
    return f"{score:.4f}" if is_web else f"{round(score, 2):.10g}"


def _movement(shift: Shift) -> str:
    if not shift.before or not shift.after:
        return "moved"
    x, y = _delta(shift) or (0, 0)
    legs = [(x, "right" if x > 0 else "left", "column"), (y, "down" if y > 0 else "up", "row")]
    moves = [
        f"{round(abs(by), 1):g}{'px' if shift.is_web else ' ' + unit + 's' * (abs(by) != 1)} {way}"
        for by, way, unit in legs
        if by
    ]
    return f"{'moved ' + ' and '.join(moves) if moves else 'changed size in place'}, {shift.before} → {shift.after}"


def is_impossible(rect: Rect | None) -> bool:
    return rect is not None and not (
        0 <= rect.width < 1e7 and 0 <= rect.height < 1e7 and abs(rect.x) + abs(rect.y) < 1e8
    )


class Placer:
    def __init__(self, locator: Locator, written: Mapping[str, float]) -> None:
        """`written` gives the time at which a source file was last saved."""
        self.locator, self.sources, self.written = locator, locator.sources, written

    def _test_span(self, run: Run) -> Span | None:
        file = project_path(self.sources, run.file) if run.file else None
        if file is None:
            return None
        lines = self.sources.lines(file)
        named = lines.text.find(run.test.rpartition(" > ")[2].rpartition("::")[2]) if run.test else 0
        start, end = lines.bounds(min(max(0, run.line) or lines.number(max(0, named)), len(lines.starts)) - 1)
        return Span(file, end - len(lines.text[start:end].lstrip()), end)

    def _culprit_span(self, culprit: Culprit, run: Run) -> Span | None:
        file, selector = project_path(self.sources, culprit.sheet), parse_selector(culprit.rule)
        if file and selector:
            sheet = self.sources.sheet(file)
            if rule := next((rule for rule in sheet.rules if any(b.selector == selector for b in rule.branches)), None):
                return sheet.span(rule.selector_place)
        found = self.locator.candidates(culprit.element, True, run.url) if culprit.element else []
        return found[0] if len(found) == 1 else self._mention(culprit.clue) or (Span(file, 0, 0) if file else None)

    def _mention(self, clue: str) -> Span | None:
        """The one file whose strings, or else whose CSS, hold this name."""
        name = rf"(?<![\w-])({re.escape(clue)})(?![\w-])"
        sheets = [path for path in self.sources.files.paths() if path.endswith(".css")]
        for paths, pattern in ((self.locator.paths, rf"""["'`][\w ./-]*?{name}"""), (sheets, name)) if clue else ():
            texts = ((path, self.sources.text(path)) for path in paths)
            spans = [Span(path, *m.span(1)) for path, text in texts if clue in text and (m := re.search(pattern, text))]
            if spans:
                return spans[0] if len(spans) == 1 else None
        return None

    def findings(self, report: Report) -> Iterator[Finding]:
        for run in report.runs:
            if run.shifts or run.lost or run.problems:
                yield from self._of_run(report, run)

    def _of_run(self, report: Report, run: Run) -> Iterator[Finding]:
        test = self._test_span(run)
        home = test or Span(report.name, 0, 0)
        within = f' in "{shorten(run.test, 120)}"' if run.test else f" in {report.name}"
        repeats = Counter(shift.block for shift in run.shifts if shift.reason == "unexpected")
        by_block: defaultdict[tuple[str, str], list[tuple[Shift, list[Shift]]]] = defaultdict(list)
        for at, riders in _folded(run.shifts).items():
            by_block[run.shifts[at].block or str(at), run.shifts[at].reason].append((run.shifts[at], riders))
        placed = []
        for entries in by_block.values():
            for shift, riders in [max(entries, key=lambda each: each[0].score)] if len(entries) >= STORM else entries:
                placed.append(self._finding(report, run, shift, riders, repeats[shift.block], home, within))
                if test and placed[-1].span != test:
                    placed[-1] = replace(placed[-1], related=(*placed[-1].related, Related(test, "the test")))
        yield from placed

        elsewhere = [each for each in placed if each.severity == "warning" and each.span != home]
        is_lost = run.lost and (
            not run.is_unsure or (test and "hifts" in self.sources.text(test.file)[test.start : test.end])
        )
        if (test and elsewhere) or is_lost:
            message = f"{counted(repeats.total() + run.lost, 'unexpected layout shift')}{within}"
            message += f"; {run.lost:,} not in the report: {run.advice}" * bool(run.lost)
            related = tuple(Related(each.span, each.message.partition(",")[0]) for each in elsewhere)
            yield Finding(CODE, "warning", message, home, related, details={"test": run.test, "lost": run.lost})
        yield from (Finding(CODE, "information", f"{problem}{within}", home) for problem in run.problems)

    def _finding(
        self, report: Report, run: Run, shift: Shift, riders: list[Shift], repeats: int, home: Span, within: str
    ) -> Finding:
        found = self.locator.candidates(shift.block, shift.is_web, run.url)
        span = found[0] if len(found) == 1 else home
        segments = shift.block.split(" > ")
        name = shift.block if span is home else " > ".join(segments[-2 if segments[-1] in ("text", "box") else -1 :])
        notes = [
            f"{shorten(name, 120) or 'An element'} {_movement(shift)}, "
            f"score {score_text(shift.score, shift.is_web)}, {shift.reason}{within}"
        ]
        related = [Related(each, "it may be this one") for each in found[:10] if span is home]
        if shift.culprit:
            notes.append(f"cause: {shift.culprit.description}")
            if culprit := self._culprit_span(shift.culprit, run):
                notes[-1] += f" ({self.sources.where(culprit)})"
                related.append(Related(culprit, shift.culprit.description))
        for rider in riders:
            spans = self.locator.candidates(rider.block, rider.is_web, run.url)
            related.append(Related(spans[0] if len(spans) == 1 else span, f"{rider.block} moved with it"))
        notes += [f"{counted(len(riders), 'block')} inside moved with it"] * bool(riders)
        notes += [f"a storm: it shifted {repeats} times"] * (repeats >= STORM and bool(shift.block))
        notes += ["one of its rects is impossible"] * (is_impossible(shift.before) or is_impossible(shift.after))
        if span is home:
            notes.append(
                "several tags fit it" if found else "no tag in the project fits it" if shift.block else run.advice
            )
        elif report.time is not None and self.written[span.file] > report.time + 2:  # a checkout writes both at once
            notes.append("this file has changed since")
        details = {
            "block": shift.block,
            "score": shift.score,
            "reason": shift.reason,
            "test": run.test,
            "report": report.name,
        }
        details |= {"from_rect": to_builtins(shift.before), "to_rect": to_builtins(shift.after), "is_web": shift.is_web}
        details |= {"folded": [rider.block for rider in riders]}
        severity: Severity = "warning" if shift.reason == "unexpected" else "hint"
        return Finding(CODE, severity, "; ".join(filter(None, notes)), span, tuple(related), details=details)
