"""Finds a project's layout-shift reports, and keeps only the newest word on each test."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from tiebreak.capture.errors import Failure
from tiebreak.capture.shifts.findings import Placer, Report, classified
from tiebreak.capture.shifts.locate import Locator, project_path
from tiebreak.capture.shifts.model import Run
from tiebreak.capture.shifts.readers.report import NotAReport, read_report
from tiebreak.capture.shifts.staging import page_url, record_page
from tiebreak.capture.stamps import stamp
from tiebreak.capture.storage import read_text
from tiebreak.capture.studio import Studio
from tiebreak.capture.tree import DiskTree
from tiebreak.cascade.findings import Finding
from tiebreak.cascade.resolver import Resolver
from tiebreak.cascade.sources import Sources
from tiebreak.server.root import is_inside, relative
from tiebreak.server.workspace import Workspace

RECORDINGS = "test-results/tiebreak"
RESULT_FOLDERS = {"test-results", "test_results", "test-reports", "test-output", "reports", "results"}
RESULT_FOLDERS |= {"playwright-report", ".lighthouseci", "lighthouse"}
SUFFIXES = (".json", ".ndjson", ".jsonl", ".xml", ".txt", ".log")
_USUAL_NAME = re.compile(
    r"(?<![a-z])(cls|lhr)(?![a-z])|layout.?shift|lighthouse|web.?vitals|junit|vitest|test.?(results?|output|report)",
    re.I,
)


def recording_path(root: Path, name: str) -> Path:
    return root / RECORDINGS / (re.sub(r"[^\w.-]+", "-", name).strip("-.")[-150:] + ".cls.json")


class _SaveTimes(dict[str, float]):
    def __init__(self, root: Path) -> None:
        self.root = root

    def __missing__(self, path: str) -> float:
        return (self.root / path).stat().st_mtime if (self.root / path).exists() else 0


class ShiftReports:
    def __init__(self, workspace: Workspace, tree: DiskTree) -> None:
        self.workspace = workspace
        self.folders: set[str] = set()  # the result folders that the last search went through
        self._read: dict[str, tuple[int, Report | None]] = {}
        self.use(tree)

    def use(self, tree: DiskTree) -> None:
        self.tree, self.sources = tree, Sources(Resolver(tree, {}))

    def read(self, name: str, text: str, time: float | None = None) -> Report:
        def fetch(foreign: str) -> str | None:
            path = project_path(self.sources, foreign)
            return self.tree.read(path) if path else None

        runs = [classified(run, self.workspace.settings.shifts.reasons) for run in read_report(name, text, fetch)]
        return Report(name, runs, time)

    def read_file(self, path: str) -> Report:
        root = str(self.workspace.root)
        name = relative(path, root) if is_inside(os.path.realpath(path), root) else path
        return self.read(name, read_text(Path(path)), os.path.getmtime(path))

    def _search(self, listed: list[str], folders: set[str]) -> Iterator[str]:
        """Adds to `folders` those that it goes through."""
        root = self.workspace.root
        for folder in listed:
            for name in os.listdir(root / folder) if (root / folder).is_dir() else ():
                path = os.path.join(root, folder, name)
                if name.lower().endswith(SUFFIXES) and _USUAL_NAME.search(name):
                    yield path
                for inner, _, names in os.walk(path) if name in RESULT_FOLDERS else ():
                    folders.add(inner)
                    yield from (os.path.join(inner, each) for each in names if each.lower().endswith(SUFFIXES))
        for pattern in self.workspace.settings.shifts.reports:
            pattern = pattern.strip("/") + "/**/*" * (root / pattern.strip("/")).is_dir()
            folders |= {
                str(each) for parent in Path(pattern).parents[:-1] for each in root.glob(str(parent)) if each.is_dir()
            }
            yield from (str(path) for path in root.glob(pattern))

    def current(self, listed: list[str]) -> list[Report]:
        """The reports in or under these folders of the project. One that is half written counts as it last stood."""
        known, self._read = self._read, {}
        root = str(self.workspace.root)
        folders: set[str] = set()
        paths = dict.fromkeys(map(os.path.normpath, self._search(listed, folders)))
        self.folders = folders
        for path in paths:
            now, (then, report) = stamp(path), known.get(path, (0, None))
            if now != then and os.path.isfile(path) and is_inside(os.path.realpath(path), root):
                try:
                    report = self.read_file(path)
                except NotAReport:
                    report = None
                except (Failure, OSError):
                    pass
            self._read[path] = now, report
        return _newest(report for _, report in self._read.values() if report)

    def findings(self, reports: Iterable[Report]) -> list[Finding]:
        locator = Locator(self.sources, filter(self.workspace.options.is_own, self.tree.paths()))
        placer = Placer(locator, _SaveTimes(self.workspace.root))
        found = {(each.span, each.message): each for report in reports for each in placer.findings(report)}
        return self.workspace.graded(sorted(found.values(), key=lambda each: each.span))

    async def record(self, studio: Studio, page: str, origin: str | None) -> Path:
        """Records a page's load, into a report that the editor picks up."""
        report = await record_page(
            studio, self.tree, page_url(self.tree, page, origin or self.workspace.settings.origin)
        )
        report.write(path := recording_path(self.workspace.root, page))
        return path


def _subject(report: Report, run: Run) -> object:
    """What a run is a run of. Reports that name neither test nor page are told apart by name, less any date."""
    if run.test:
        return "test", run.test.replace(" > ", " ")
    if run.url:
        return "page", re.sub(r"\A\w+://[^/]*", "", run.url), os.path.dirname(report.name)
    return "file", re.sub(r"\d{4}[\dT:._-]{4,}", "", report.name)


def _newest(reports: Iterable[Report]) -> list[Report]:
    told: dict[object, set[str]] = {}  # for each subject, the test files in which a newer report ran it
    kept = []
    for report in sorted(reports, key=lambda each: (each.time or 0, each.name), reverse=True):
        files = [re.split(r"[/\\]", run.file)[-1] for run in report.runs]
        newer = [told.get(_subject(report, run), set()) for run in report.runs]
        runs = [
            run
            for run, file, seen in zip(report.runs, files, newer, strict=True)
            if not (seen and (not file or seen & {file, ""}))
        ]
        kept.append(replace(report, runs=runs))
        for run, file in zip(report.runs, files, strict=True):
            told.setdefault(_subject(report, run), set()).add(file)
    return kept
