"""Static findings as diagnostics. After an edit, only those that are new or have moved are encoded again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from math import inf
from operator import attrgetter
from typing import Any

from msgspec import Raw, Struct, json

from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.checks.draft import Draft
from tiebreak.cascade.findings import Finding
from tiebreak.cascade.text import Span, common_ends
from tiebreak.server.lsp.diagnostics import Encoded, diagnostic
from tiebreak.server.lsp.documents import Documents
from tiebreak.server.workspace import Workspace

_Group = object  # stands for the drafts that make one finding
_ORDER = attrgetter("start", "code")


class _Entry(Struct, frozen=True, gc=False):
    start: tuple[int, int]  # the line and the column
    end: tuple[int, int]
    code: str
    lines: list[tuple[str, int, int]]  # the file, first and last line of its own range, then of the related ones
    encoded: Raw


class Board:
    def __init__(self, workspace: Workspace, documents: Documents, analysis: Analysis) -> None:
        self.workspace, self.documents, self.analysis = workspace, documents, analysis
        self._clear()

    def _clear(self) -> None:
        self._group_of: dict[Draft, _Group] = {}
        self._drafts: dict[_Group, list[Draft]] = {}
        self._entries: dict[_Group, _Entry] = {}
        self._own: defaultdict[str, dict[_Group, _Entry]] = defaultdict(dict)  # by the file that they are in
        self._naming: defaultdict[str, dict[_Group, _Entry]] = defaultdict(dict)  # by each file that they point into
        self._encoded: Encoded = {}

    def update(self, edited: Mapping[str, str] | None) -> Encoded:
        """`edited` has the earlier text of each file that changed. With None, any may have."""
        mapped = self.analysis.placement.mapped_sources()
        if edited is None or not mapped.isdisjoint(edited):
            self._clear()
        stale = self._regroup(mapped).union(*(self._moved(path, old) for path, old in (edited or {}).items()))
        files = {self._remove(group) for group in stale if group in self._entries}
        for group, finding in self._findings(stale):
            files.add(self._add(group, finding))
        for file in files:
            self._encoded[file] = [entry.encoded for entry in sorted(self._own[file].values(), key=_ORDER)]
        return dict(self._encoded)

    def findings_at(self, span: Span) -> list[Finding]:
        lines = self.documents.lines(span.file, self.analysis.sources.text(span.file))
        start, end = lines.position(span.start), lines.position(span.end)
        near = (group for group, entry in self._own[span.file].items() if entry.start <= end and start <= entry.end)
        return sorted((each for _, each in self._findings(near)), key=lambda each: (each.span, each.code))

    def _regroup(self, mapped: set[str]) -> set[_Group]:
        """The groups that gained or lost a draft."""
        present, changed = set(self.analysis.drafts()), set()
        for draft in self._group_of.keys() - present:
            changed.add(group := self._group_of.pop(draft))
            self._drafts[group].remove(draft)
            if not self._drafts[group]:
                del self._drafts[group]
        for draft in present.difference(self._group_of):
            # A place outlives edits around it, but several can be built from one line.
            shown = self.analysis.placement.shown(draft.place) if mapped else None
            changed.add(group := (shown if shown and shown.file in mapped else draft.place, draft.code))
            self._group_of[draft] = group
            self._drafts.setdefault(group, []).append(draft)
        return changed

    def _moved(self, path: str, old: str) -> Iterator[_Group]:
        """Those that point at a line which was edited, or which an edit has given another number."""
        if path not in self.analysis.index.sheets:  # in a page, one <style> can take over from another
            yield from self._naming[path]
            return
        before = self.documents.lines(path, old)
        after = self.documents.lines(path, self.analysis.sources.text(path))
        head, tail = common_ends(before.text, after.text)
        first = before.number(max(0, head - 1)) - 1  # from one back, as an edit can part a CR from its LF
        last = before.number(len(old) - tail + 1) - 1 if len(before.starts) == len(after.starts) else inf
        for group, entry in self._naming[path].items():
            for file, start, end in entry.lines:
                if first <= end and start <= last and file == path:
                    yield group

    def _findings(self, groups: Iterable[_Group]) -> Iterator[tuple[_Group, Finding]]:
        for group in groups:
            for finding in self.workspace.shown(self.analysis.placement.findings(self._drafts.get(group, ()))):
                yield group, finding

    def _add(self, group: _Group, finding: Finding) -> str:
        item: Any = diagnostic(finding, self.documents, self.analysis.sources.text)
        ranges = chain([item["range"]], (each["location"]["range"] for each in item["relatedInformation"]))
        files = [finding.span.file, *(each.span.file for each in finding.related)]
        lines = [(file, at["start"]["line"], at["end"]["line"]) for file, at in zip(files, ranges, strict=True)]
        start, end = ((at["line"], at["character"]) for at in item["range"].values())
        entry = self._entries[group] = self._own[files[0]][group] = _Entry(
            start, end, finding.code, lines, Raw(json.encode(item))
        )
        for file in files:
            self._naming[file][group] = entry
        return files[0]

    def _remove(self, group: _Group) -> str:
        lines = self._entries.pop(group).lines
        for file, _, _ in lines:
            self._naming[file].pop(group, None)
        del self._own[lines[0][0]][group]
        return lines[0][0]
