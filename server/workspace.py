"""A project on disk: its settings, its files, and the findings that every interface shows."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from tiebreak.capture.stamps import stamp
from tiebreak.capture.tree import DiskTree
from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.findings import Finding
from tiebreak.cascade.text import Span
from tiebreak.server.accepted import Accepted, read_accepted
from tiebreak.server.cache import Cache
from tiebreak.server.root import SETTINGS_FILES
from tiebreak.server.settings import Settings, read_settings


class Workspace:
    def __init__(self, root: str, use_cache: bool = True, settings: Settings | None = None) -> None:
        """Given `settings`, reads neither the project's own nor its accepted findings."""
        self.root = Path(root)
        self.stamps = {name: stamp(self.root / name) for name in SETTINGS_FILES}
        self.settings = settings or read_settings(self.root)
        self.stamps[self.settings.accepted] = stamp(self.root / self.settings.accepted)
        self.accepted = read_accepted(self.root / self.settings.accepted) if settings is None else Accepted()
        self.options = self.settings.options()
        self._levels = {str(code): level for code, level in self.settings.severity.items()}
        self.cache = Cache(root, use_cache)
        self.inventory_path = self.root / self.settings.inventory
        self.baseline_path = self.root / self.settings.baseline

    def tree(self, listing: list[str] | None = None) -> DiskTree:
        return DiskTree(self.root, self.settings.exclude, listing)

    def analyse(self, tree: DiskTree) -> Analysis:
        analysis = Analysis(tree, self.options)
        analysis.update()
        return analysis

    def graded(self, findings: Iterable[Finding]) -> list[Finding]:
        """With the severities that settings give, and without the checks that they turn off."""
        levels = self._levels
        kept = (each for each in findings if levels.get(each.code) != "off")
        return [replace(each, severity=levels[each.code]) if each.code in levels else each for each in kept]

    def findings(self, analysis: Analysis, tree: DiskTree) -> list[Finding]:
        """The static findings, accepted ones too."""
        return self.graded(analysis.placement.findings(analysis.drafts())) + unreadable_files(tree)

    def unaccepted(self, findings: list[Finding]) -> list[Finding]:
        return [each for each in findings if not self.accepted.covers(each)] if self.accepted.findings else findings

    def shown(self, findings: list[Finding]) -> list[Finding]:
        return self.unaccepted(self.graded(findings))


def unreadable_files(tree: DiskTree) -> list[Finding]:
    return [
        Finding("unreadable-file", "error", f"Not analysed: {why}", Span(path, 0, 0))
        for path, why in tree.unreadable.items()
    ]
