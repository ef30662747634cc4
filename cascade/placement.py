"""Turns drafts into findings on the lines that people edit."""

from collections.abc import Callable, Collection, Iterable

from msgspec.structs import replace

from tiebreak.cascade.checks.draft import Draft
from tiebreak.cascade.findings import Finding, Related
from tiebreak.cascade.index import Index
from tiebreak.cascade.sheet import Place, Rule, Sheet
from tiebreak.cascade.source_maps import SourceMap, source_map
from tiebreak.cascade.sources import Sources
from tiebreak.cascade.text import Span


class Placement:
    def __init__(self, sources: Sources, index: Index, is_own_file: Callable[[str], bool]) -> None:
        self.sources, self.index, self.is_own_file = sources, index, is_own_file
        # Built sheets that someone is working in: their maps go stale, and their findings stay on them.
        self.unmapped: Collection[str] = frozenset()
        self._was_unmapped: set[str] = set()
        self._maps: dict[str, tuple[Sheet, SourceMap | None]] = {}

    def update(self, changed: Collection[str] | None) -> bool:
        """Returns whether lines may have changed hands between the user and vendors."""
        built = {key for key, sheet in self.index.sheets.items() if "sourceMappingURL" in sheet.ending}
        mapped = {key for key, (_, found) in self._maps.items() if found}
        unmapped, before = built.intersection(self.unmapped), self._was_unmapped
        self._was_unmapped = unmapped
        is_rebuilt = changed is None or any(
            path.endswith(".map") or path in mapped | built - unmapped for path in changed
        )
        if before - unmapped or (unmapped - before) & mapped or (is_rebuilt and mapped | built):
            self._maps.clear()
            return True
        return False

    def _map(self, key: str) -> SourceMap | None:
        sheet = self.index.sheets[key]
        if key not in self._maps or self._maps[key][0] is not sheet:
            self._maps[key] = sheet, None if key in self.unmapped else source_map(sheet, self.sources)
        return self._maps[key][1]

    def span(self, place: Place) -> Span:
        return self.index.sheets[place.anchor.sheet].span(place)

    def is_own(self, place: Place) -> bool:
        if not self.is_own_file(self.index.sheets[place.anchor.sheet].file):
            return False
        found = self._map(place.anchor.sheet)
        return found is None or self.is_own_file(found.source_file(self.span(place)))

    def is_built(self, sheet: Sheet) -> bool:
        """Whether the files that it was built from are here, so that the next build would undo an edit to it."""
        found = self._map(sheet.key)
        return found is not None and any(each != sheet.file and self.sources.files.exists(each) for each in found.files)

    def shown(self, place: Place | Span) -> Span:
        if isinstance(place, Span):
            return place
        found = self._map(place.anchor.sheet)
        return found.original(self.span(place)) if found else self.span(place)

    def mapped_sources(self) -> set[str]:
        """The files that the project's own sheets were built from."""
        maps = (self._map(key) for key, sheet in self.index.sheets.items() if self.is_own_file(sheet.file))
        return {file for found in maps if found for file in found.files}

    def rules_built_from(self, sheet: Sheet, file: str) -> list[Rule]:
        found = self._map(sheet.key)
        return list(sheet.rules) if found and file in found.files else []

    def finding(self, draft: Draft) -> Finding:
        span = self.shown(draft.place)
        related = tuple([Related(self.shown(each.place), each.message, each.decided_by) for each in draft.rivals])
        severity = draft.severity
        if severity == "hint" and related[0].span.file != span.file:  # one built sheet, but two source files
            severity = "warning"
        return Finding(draft.code, severity, draft.message, span, related, draft.identities)

    def findings(self, drafts: Iterable[Draft]) -> list[Finding]:
        return merged(finding for finding in map(self.finding, drafts) if self.is_own_file(finding.span.file))


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """In source order, and one for each place: a mixin's line can be built many times."""
    by_place: dict[tuple[Span, str], Finding] = {}
    for finding in sorted(findings, key=lambda f: (f.span, f.code, f.severity != "warning", f.message, f.related)):
        first = by_place.setdefault((finding.span, finding.code), finding)
        if first is not finding:
            identities = tuple(dict.fromkeys(first.identities + finding.identities))
            known = {each.span for each in first.related}
            related = first.related + tuple(each for each in finding.related if each.span not in known)
            by_place[finding.span, finding.code] = replace(first, related=related[:20], identities=identities)
    return list(by_place.values())
