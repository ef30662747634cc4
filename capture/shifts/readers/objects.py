"""Reports that are JSON: Silvery's CLSReport, Lighthouse, web-vitals and layout-shift entries."""

from typing import Any

from msgspec import Struct, convert, field

from tiebreak.capture.shifts.model import Culprit, Reason, Rect, Run, Shift, terminal_shift


class BlockShift(Struct, rename="camel"):
    """An entry of a CLSReport. Tiebreak's own recordings add a score and a cause."""

    block_id: str
    from_rect: Rect
    to_rect: Rect
    frame_timestamp: float | None = None
    reflow_reason: Reason = "unexpected"
    score: float | None = None
    cause: Culprit | None = None

    def as_shift(self) -> Shift:
        rects = self.from_rect, self.to_rect
        if self.score is None:
            return terminal_shift(self.block_id, *rects, self.reflow_reason, self.frame_timestamp)
        return Shift(self.block_id, True, self.score, *rects, self.reflow_reason, self.frame_timestamp, self.cause)


class TestName(Struct):
    __test__ = False  # not one for pytest to collect

    name: str = ""
    file: str = ""
    line: int = 0


class _Report(Struct, rename="camel"):
    shifts: list[BlockShift] | None = None
    unexpected_shifts: list[BlockShift] = field(default_factory=list)
    url: str = ""
    test: TestName = field(default_factory=TestName)
    problems: list[str] = field(default_factory=list)


class _Source(Struct, rename="camel"):
    previous_rect: Rect | None = None
    current_rect: Rect | None = None
    node: Any = None


class _Entry(Struct, rename="camel"):
    value: float
    start_time: float = 0
    had_recent_input: bool = False
    sources: list[_Source] = field(default_factory=list)


class _Attribution(Struct, rename="camel"):
    largest_shift_target: str = ""
    largest_shift_value: float = 0
    largest_shift_time: float = 0
    largest_shift_source: _Source = field(default_factory=_Source)


class _Metric(Struct):
    value: float
    entries: list[_Entry] = field(default_factory=list)
    attribution: _Attribution = field(default_factory=_Attribution)
    url: str = field(default="", name="navigationURL")


class _Node(Struct):
    selector: str = ""


class _Guess(Struct):
    cause: str = ""
    extra: _Node | None = None


class _Guesses(Struct):
    items: list[_Guess] = field(default_factory=list)


class _Item(Struct, rename="camel"):
    score: float = 0
    node: _Node = field(default_factory=_Node)
    sub_items: _Guesses = field(default_factory=_Guesses)


def _entries(entries: list[_Entry]) -> Run:
    run = Run(advice="JSON drops each source's `node`: turn it into a selector before saving the entries")
    for entry in entries:
        reason: Reason = "user-action" if entry.had_recent_input else "unexpected"
        for source in entry.sources or [_Source()]:
            block = source.node if isinstance(source.node, str) and source.node != "#text" else ""
            run.shifts.append(
                Shift(block, True, entry.value, source.previous_rect, source.current_rect, reason, entry.start_time)
            )
    return run


def _metric(metric: _Metric) -> Run:
    largest, source = metric.attribution, metric.attribution.largest_shift_source
    advice = "web-vitals names one element, and only in its attribution build; `tiebreak shifts --record` names all"
    run = Run(url=metric.url, total=metric.value, advice=advice)
    if largest.largest_shift_target:
        rects = source.previous_rect, source.current_rect
        run.shifts = [
            Shift(
                largest.largest_shift_target, True, largest.largest_shift_value, *rects, time=largest.largest_shift_time
            )
        ]
    run.lost = max(len(metric.entries), metric.value > 0) - len(run.shifts)
    return run


def _lighthouse(report: dict[str, Any]) -> Run:
    audits = report["audits"]

    def items(audit: str) -> Any:
        return audits.get(audit, {}).get("details", {}).get("items", [])

    # The insight repeats the audit's shifts, in one table a cluster, each led by a total.
    listed = items("layout-shifts") or items("layout-shift-elements")
    listed = listed or [row for table in items("cls-culprits-insight") for row in table.get("items", [])[1:]]
    run = Run(url=str(report.get("finalDisplayedUrl") or report.get("finalUrl") or ""))
    run.total = convert(audits.get("cumulative-layout-shift", {}).get("numericValue"), float | None)
    for number, item in enumerate(convert(listed, list[_Item])):
        guesses = (
            Culprit(f"{g.cause} (Lighthouse's guess)", g.extra.selector if g.extra else "")
            for g in item.sub_items.items
        )
        run.shifts.append(Shift(item.node.selector, True, item.score, time=number, culprit=next(guesses, None)))
    return run


def read_metrics(values: list[dict[str, Any]]) -> list[Run]:
    """Lines that share an id are one load, reported again as it grew."""
    loads: dict[object, Run] = {}
    for value in values:
        run, earlier = _metric(convert(value, _Metric)), loads.get(str(value.get("id")))
        if earlier:
            named = {shift.time for shift in run.shifts}
            kept = [shift for shift in earlier.shifts if shift.time not in named]
            run.shifts, run.lost = kept + run.shifts, max(0, run.lost - len(kept))
        loads[str(value.get("id"))] = run
    return list(loads.values())


def is_metric(value: Any) -> bool:
    return isinstance(value, dict) and value.get("name") == "CLS" and "value" in value


def read_object(value: Any) -> list[Run] | None:
    """None if it is not one of these reports."""
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        if "blockId" in value[0]:
            return [Run(shifts=[each.as_shift() for each in convert(value, list[BlockShift])])]
        if "value" in value[0] and ("sources" in value[0] or value[0].get("entryType") == "layout-shift"):
            return [_entries(convert(value, list[_Entry]))]
        if any(map(is_metric, value)):
            return read_metrics(list(filter(is_metric, value)))
        return [run for each in value for run in read_object(each) or ()] or None
    if not isinstance(value, dict):
        return None
    if "unexpectedShifts" in value or ("shifts" in value and "cumulativeScore" in value):
        report = convert(value, _Report)
        shifts = [each.as_shift() for each in (report.unexpected_shifts if report.shifts is None else report.shifts)]
        return [Run(report.test.name, report.test.file, report.test.line, report.url, shifts, problems=report.problems)]
    if isinstance(value.get("audits"), dict):
        return [_lighthouse(value)]
    if is_metric(value):
        return read_metrics([value])
    return read_object(value.get("lighthouseResult") or value.get("lhr"))
