"""What a folder last saw on disk, to tell a real change from the echoes that editors and watchers send."""

import os
from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from tiebreak.capture.stamps import stamp
from tiebreak.capture.tree import SOURCE_SUFFIXES, DiskTree
from tiebreak.server.shift_reports import SUFFIXES as REPORT_SUFFIXES
from tiebreak.server.workspace import Workspace

_GIT_LOG = ".git/logs/HEAD"  # changes with every commit and checkout


class News(Struct):
    files: set[str] = field(default_factory=set)
    must_list: bool = False  # sources came or went
    may_be_report: bool = False


class Ledger:
    def __init__(self, workspace: Workspace, tree: DiskTree) -> None:
        self.root, self.settings = str(workspace.root), workspace.settings
        self.references = {self.settings.inventory, self.settings.baseline, _GIT_LOG}  # what captures compare with
        self.take_listing(tree)
        self.stamps = tree.stamps | workspace.stamps | {path: stamp(workspace.root / path) for path in self.references}
        self._unlisted: set[str] = set()  # folders that have been seen, and may be ignored ones

    def take_listing(self, tree: DiskTree) -> None:
        self.listing, self.folders = tree.paths(), tree.folders

    def files(self) -> set[str]:
        return {os.path.join(self.root, path) for path in self.stamps if path and not path.endswith("/")}

    def watched(self, read: Iterable[str]) -> set[str]:
        folders = {os.path.dirname(path) for path in (*self.stamps, *read, *self.folders)}
        return {os.path.normpath(os.path.join(self.root, folder)) for folder in folders}

    def notice(self, absolute: Iterable[str], read: Mapping[str, int], is_save: bool) -> News:
        """`read` has the stamps of all that the analysis has looked at."""
        news = News(may_be_report=bool(self.settings.shifts.reports))
        for each in absolute:
            path, now = os.path.relpath(each, self.root).replace(os.sep, "/"), stamp(each)
            if os.path.isdir(each) or f"{path}/" in self.folders:
                self._notice_folder(path, bool(now), news)
                continue
            is_source, is_ignore_list = path.lower().endswith(SOURCE_SUFFIXES), path.endswith(".gitignore")
            news.may_be_report |= path.lower().endswith(REPORT_SUFFIXES)
            is_relevant = is_source or is_ignore_list or path in self.stamps or path in read
            if is_relevant and (is_save or now != self.stamps.get(path, read.get(path, 0))):
                self.stamps[path] = now
                news.files.add(path)
                news.must_list |= is_ignore_list or (is_source and bool(now) != bool(read.get(path)))
        return news

    def _notice_folder(self, path: str, exists: bool, news: News) -> None:
        news.may_be_report = True
        news.must_list |= path != "." and (f"{path}/" in self.folders) != exists and path not in self._unlisted
        if exists:
            self._unlisted.add(path)
        else:
            self._unlisted.discard(path)
