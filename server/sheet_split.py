"""Plans the split of a sheet, and of what a project stores about it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from tiebreak.capture.errors import Failure
from tiebreak.capture.rewriting import EditableTree, EditedTree
from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.linker import link
from tiebreak.cascade.refactor.sections import proposed_cuts
from tiebreak.cascade.refactor.splitting import Split, Unsplittable, cut_offset, first_difference, index_of_parts, split
from tiebreak.cascade.refactor.urls import relative_urls
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.resolver import Resolver
from tiebreak.cascade.sheet import Rule
from tiebreak.cascade.sources import Sources
from tiebreak.cascade.text import counted
from tiebreak.server.accepted import accepted_text
from tiebreak.server.proposal import Proposal, benched
from tiebreak.server.workspace import Workspace

_MAX_SEARCHED_BYTES = 1 << 20
_UNSEARCHED = (
    ".css",
    ".md",
    ".rst",
    ".txt",
    ".log",
    ".map",
)  # sheets that import it are known, and the rest load nothing
_MAX_NAMED = 3


class SplitPlan(Struct, frozen=True):
    proposal: Proposal
    parts: list[str]
    summary: str


class Splitter:
    def __init__(self, workspace: Workspace, file: str) -> None:
        self.workspace, self.file = workspace, file
        self.tree = EditableTree(workspace.root, workspace.settings.exclude)
        self.analysis = Analysis(self.tree, workspace.options)
        self.analysis.placement.unmapped = {file}
        self.analysis.link()
        if file not in self.analysis.linked.sheets or file in self.tree.unreadable:
            raise Failure(f"{file} is not a stylesheet that this project's pages or settings reach")
        self.sheet, self.lines = self.analysis.linked.sheets[file], self.analysis.sources.lines(file)

    def propose(self, parts: int | None) -> list[int]:
        return [self.lines.number(offset) for offset in proposed_cuts(self.sheet, parts)]

    def plan(self, lines: Sequence[int], folder: str | None = None) -> SplitPlan:
        folder = posixpath.dirname(self.file) if folder is None else folder
        workshop = Workshop(self.analysis)
        try:
            offsets = [cut_offset(self.sheet, self.lines, line) for line in sorted(set(lines))]
            result = split(workshop, self.sheet, offsets, folder)
        except Unsplittable as error:
            raise Failure(str(error)) from error
        parts, keepers = list(result.parts), list(dict.fromkeys(self._keepers(result)))
        texts: dict[str, str | None] = {**result.parts, **result.relinked}
        texts[self.file] = index_of_parts(self.sheet, parts) if keepers else None
        after = EditedTree(texts, self.tree)
        sources = Sources(Resolver(after, self.workspace.options.remote), self.analysis.sources)
        if page := first_difference(self.analysis.linked, link(sources, self.workspace.options), self.file, parts):
            raise Failure(f"{page} would not load the parts as it loads {self.file}, so nothing was written")
        if self.file in self.workspace.accepted.findings:
            texts[self.workspace.settings.accepted] = self._accepted(after, parts)

        summary = f"{self.file} into {counted(len(parts), 'part')}, relinking {counted(len(result.relinked), 'file')}."
        if keepers:
            names = ", ".join(keepers[:_MAX_NAMED]) + f" and {len(keepers) - _MAX_NAMED} more" * (
                len(keepers) > _MAX_NAMED
            )
            summary += f" It now imports the parts, for {names}."
        touched = benched(workshop, dict.fromkeys(self._delicate(offsets)))
        return SplitPlan(Proposal(self.tree, texts, touched, dict.fromkeys(parts, self.file)), parts, summary)

    def _keepers(self, result: Split) -> Iterator[str]:
        """All that may still load the sheet by its name."""
        yield from map(self.analysis.sources.where, result.unchanged)
        if not result.relinked and not result.unchanged:
            yield "whatever loads it"
        name, ours = posixpath.basename(self.file), (self.file, self.workspace.settings.accepted)
        resolver = self.analysis.sources.resolver
        for path in self.tree.paths():
            with suppress(OSError):
                is_searched = path not in ours and not path.lower().endswith(_UNSEARCHED)
                if is_searched and (self.tree.root / path).stat().st_size < _MAX_SEARCHED_BYTES:
                    text = result.relinked.get(path) or self.workspace.tree().read(path) or ""
                    urls = (
                        re.findall(rf"""(?<![^\s"'`(=])(?:[^\s"'`(=]*/)?{re.escape(name)}\b""", text)
                        if name in text
                        else ()
                    )
                    if any(resolver.url(url, path) in (self.file, None) for url in urls):
                        yield path

    def _delicate(self, offsets: Sequence[int]) -> Iterator[Rule]:
        """The rules on each side of a cut, and those whose URLs may be rewritten."""
        sheet = self.sheet
        for number in (sheet.lineage(offset)[0] for offset in offsets):
            above, below = (sheet.with_contents(each) for each in (sheet.lineage(sheet.starts[number] - 1)[0], number))
            yield from [rule for block in above for rule in block.rules][-1:]
            yield from [rule for block in below for rule in block.rules][:1]
        yield from (rule for rule in sheet.rules if any(relative_urls(each.value) for each in rule.declarations))

    def _accepted(self, after: EditedTree, parts: Sequence[str]) -> str:
        """Each part keeps the accepted findings that went with it."""
        self.tree.read(self.workspace.settings.accepted)
        analysis = Analysis(after, self.workspace.options)
        analysis.update()
        kept = dict(self.workspace.accepted.findings)
        known = kept.pop(self.file)
        found = analysis.placement.findings(analysis.drafts())
        moved = (f for f in found if f.span.file in parts and known.get(f.code, frozenset()).issuperset(f.identities))
        return accepted_text(moved, kept)
