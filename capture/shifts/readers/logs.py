"""Reports inside text: what Vitest and Bun print, debug logs, logged objects and close-gate lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import get_args

from msgspec import DecodeError, json

from tiebreak.capture.shifts.model import Reason, Rect, Run, Shift, terminal_shift
from tiebreak.capture.shifts.readers.objects import is_metric, read_metrics, read_object

_MARKERS = ("CLS", "blockId", "silvery:cls", "unexpectedShifts", "layout-shift")
_REACH = 6_000  # characters around a marker that may belong to it
_SMALL = 2_000_000
_ESCAPE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_PREFIX = re.compile(
    r"^(?:[^\t\n]*\t[^\t\n]*\t)?\ufeff?\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]? (?:\d\d[OE][ +])?", re.M
)
_HEADER = re.compile(r" *(?:FAIL|[×✓]|std(?:out|err) \|) +(?:\|\S+\| +)?(\S+) > (.+?)(?: \d+ms)?\s*\Z")
_BUN_FOOTER = re.compile(r" *(?:\((?:fail|pass)\)|✗) (.+?)(?: \[[\d.]+m?s\])?\s*\Z")
_CLOSE_GATE = re.compile(r"CLS: (\S+) \| unexpectedShifts: (\d{1,9}) \| cumulativeScore: (\d+(?:\.\d+)?)")
_COUNT = re.compile(r"CLSReport contains (\d{1,9}) unexpected layout shift\(s\), cumulative score (\d+(?:\.\d+)?)")
_NUMBER = r"([-+]?\d+(?:\.\d+)?)"
_RECT = rf"\({_NUMBER},{_NUMBER} {_NUMBER}\D{{1,2}}{_NUMBER}\)"
_LISTED = re.compile(rf"^ *(\S.*?): {_RECT} \S{{1,3}} {_RECT}", re.M)
_QUOTED = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_OBJECT = re.compile(rf"""\{{(?:[^{{}}"']++|{_QUOTED}|\{{[^{{}}]*+\}})*+\}}""")
_FIELD = re.compile(rf"""["']?(\w+)["']?:\s*({_QUOTED}|\{{[^{{}}]*\}}|{_NUMBER})""")
_FRAME = re.compile(
    r"^\s*(?:❯|at) (?:.*?[ (])??((?:[A-Za-z]:)?[^\s():]+|file://[^():\n]+|/[^():\n]+):(\d{1,9}):\d+\)?\s*$", re.M
)
_FOREIGN_FRAME = re.compile(r"(^|[/\\])(node_modules|vendor|packages[/\\]ag[\w-]*)[/\\]|^node:")
_ELIDED = re.compile(r"expected \[ ((?:\{ …\(5\) \}(?:, )?)+)(?:…\((\d{1,9})\))? \] to deeply equal \[\]")
_TRUNCATED = "the error lists five; Vitest's verbose or junit reporter, or a saved CLSReport, has them all"


def _relevant(text: str) -> Iterator[str]:
    """Only the stretches near a marker: most of a large log has nothing to do with us."""
    found = []
    for marker in _MARKERS if len(text) > _SMALL else ():
        at = text.find(marker)
        while at >= 0:
            found.append(at)
            at = text.find(marker, at + _REACH // 2)
    start, end = 0, len(text) * (len(text) <= _SMALL)
    for at in sorted(found):
        if at - _REACH > end:
            yield text[start:end]
            start = text.rfind("\n", 0, at - _REACH) + 1
        end = max(end, text.find("\n", at + _REACH) + 1 or len(text))
    yield text[start:end]


def _fields(text: str) -> dict[str, str]:
    return {
        name: re.sub(r"\\(.)", r"\1", value[1:-1]) if value[0] in "\"'" else value
        for name, value, _ in _FIELD.findall(text)
    }


def _literal_shift(text: str) -> Shift | None:
    """A shift written as a JavaScript literal, as in a diff, a serialised error or a debug line."""
    fields = _fields(text[1:])
    try:
        rects = [
            _fields((fields.get(name) or fields[other])[1:])
            for name, other in (("fromRect", "prev"), ("toRect", "next"))
        ]
        before, after = (Rect(*(float(rect[side]) for side in ("x", "y", "width", "height"))) for rect in rects)
        reasons: list[Reason] = [each for each in get_args(Reason) if each == fields.get("reflowReason")]
        time = float(fields["frameTimestamp"]) if "frameTimestamp" in fields else None
        return terminal_shift(fields.get("blockId") or fields["path"], before, after, (*reasons, "unexpected")[0], time)
    except (KeyError, ValueError):
        return None


def _union(lists: Iterable[list[Shift]]) -> list[Shift]:
    """The shifts of several tellings of one run, each as often as any one telling has it."""
    kept: dict[tuple[object, int], Shift] = {}
    for shifts in lists:
        seen: Counter[object] = Counter()
        for shift in shifts:
            seen[key := (shift.block, shift.before, shift.after)] += 1
            if (known := kept.get((key, seen[key]))) is None or (known.time is None and shift.time is not None):
                kept[key, seen[key]] = shift
    return list(kept.values())


def read_section(text: str, test: str = "", file: str = "") -> list[Run]:
    """What one test printed. The first run is the test's own, and is there even if it has no shifts."""
    run, others, metrics, rest = Run(test, file), [], [], []
    for line in _ESCAPE.sub("", text).splitlines():
        found = None
        opening = re.search(r'\[?\{"', line) if line.rstrip().endswith(("}", "]")) else None
        with suppress(DecodeError, RecursionError):
            value = json.decode(line[opening.start() :]) if opening else None
            metrics += [value] if isinstance(value, dict) and is_metric(value) else []
            found = [] if is_metric(value) else read_object(value)
        if gate := _CLOSE_GATE.search(line):
            others.append(
                Run(
                    test,
                    gate[1],
                    lost=int(gate[2]),
                    total=float(gate[3]),
                    advice="a close-gate line holds only their number",
                )
            )
        elif found is None:
            rest.append(line.removeprefix("+"))
        run.shifts += [shift for each in found or () for shift in each.shifts]
    text = "\n".join(rest)
    literals = [shift for each in _OBJECT.findall(text) if (shift := _literal_shift(each))] if "width" in text else []
    errors = re.split(r"(?=CLSReport contains)", text)[1:]
    listed = [
        [terminal_shift(m[0], Rect(*map(float, m[1:5])), Rect(*map(float, m[5:]))) for m in _LISTED.findall(e)]
        for e in errors
    ]
    timed, untimed = list(dict.fromkeys(s for s in literals if s.time)), [s for s in literals if not s.time]
    run.shifts = _union([run.shifts, timed, untimed, *listed])
    if count := _COUNT.search(text):
        run.lost, run.advice, run.total = max(0, int(count[1]) - len(run.shifts)), _TRUNCATED, float(count[2])
    elif (elided := _ELIDED.search(text)) and not run.shifts:
        run.lost, run.is_unsure = elided[1].count("{") + int(elided[2] or 0), True
        run.advice = "this reporter drops the diff; use the default or junit reporter, or SILVERY_STRICT=cls"
    frames = [frame for frame in _FRAME.finditer(text) if not _FOREIGN_FRAME.search(frame[1])]
    if frame := next((each for each in frames if file and each[1].endswith(file)), frames[0] if frames else None):
        run.file, run.line = frame[1], int(frame[2])
    for metric in read_metrics(metrics):
        metric.test, metric.file = test, file
        others.append(metric)
    return [run, *([each for each in others if each.shifts or not run.shifts])]


def merged(runs: Iterable[Run]) -> list[Run]:
    """One run for each test, though a log may tell of it several times."""
    found: dict[object, Run] = {}
    for run in runs:
        is_own = run.test and not run.url
        first = found.setdefault((run.file.replace("\\", "/").rpartition("/")[2], run.test) if is_own else id(run), run)
        if first is not run:
            expected = max(len(each.shifts) + each.lost for each in (first, run))
            first.shifts = _union([first.shifts, run.shifts])
            first.lost, first.advice = max(0, expected - len(first.shifts)), first.advice or run.advice
            first.file, first.line = (first.file, first.line) if first.line else (run.file, run.line)
            first.total, first.is_unsure = (
                run.total if first.total is None else first.total,
                first.is_unsure or run.is_unsure,
            )
    return [run for run in found.values() if run.test or run.shifts or run.lost or run.total is not None]


def _sections(text: str) -> Iterator[list[Run]]:
    names: list[tuple[str, str]] = []
    lines: list[str] = []
    for line in [*_PREFIX.sub("", _ESCAPE.sub("", text)).splitlines(), None]:
        header = _HEADER.match(line) if line and " > " in line else None
        footer = _BUN_FOOTER.match(line) if line and not header else None
        if line is not None and not header and not footer:
            lines.append(line)
            continue
        # Vitest prints identical errors once, under several headers.
        if lines or footer or not (line and "FAIL" in line):
            for file, test in [("", footer[1])] if footer else names or [("", "")]:
                yield read_section("\n".join(lines), test, file)
            names, lines = [], []
        names += [(header[1], header[2])] if header else []


def read_log(text: str) -> list[Run]:
    return merged(run for stretch in _relevant(text) for runs in _sections(stretch) for run in runs)
