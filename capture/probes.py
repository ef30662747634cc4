"""Extra measurements for edits that the inventory does not cover."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tiebreak.capture.bench import PLAIN_SELECTOR
from tiebreak.capture.changes import Unmeasured
from tiebreak.capture.impact import GEOMETRY
from tiebreak.capture.inventory import Inventory, Page
from tiebreak.capture.naming import is_drawn, selector_for
from tiebreak.capture.site import Site
from tiebreak.capture.specimen import left_of, matcher_of, toggles, variant_for
from tiebreak.capture.suspects import Suspect, changed_line, sheet_suspects
from tiebreak.capture.targets import Batch, Reading, Target, bench_target
from tiebreak.cascade.edits import Written
from tiebreak.cascade.logic import ALWAYS, tests
from tiebreak.cascade.properties import LEFT_TO_RIGHT, targets
from tiebreak.cascade.sheet import Branch, Rule
from tiebreak.cascade.text import Span, counted, shorten

MAX_ELEMENTS = 40  # of different ancestry, for one selector
MAX_EDITS = 2_000
MAX_EXTRA_VARIANTS = 6


def _reading(names: set[str]) -> Reading:
    computed = {name for name in names if GEOMETRY.fullmatch(name)}
    return Reading(tuple(sorted(names - computed)), tuple(sorted(computed)))


class Probes:
    def __init__(self, old: Site, new: Site, inventory: Inventory) -> None:
        self.old, self.new, self.inventory = old, new, inventory
        self.variants = list(inventory.variants)
        self.unmeasured: list[Unmeasured] = []
        self.doubtful: list[Unmeasured] = []  # unmeasured, unless a change is traced to them
        self.spans: defaultdict[str, list[Span]] = defaultdict(list)  # the edits that each bench key stands for
        self._pinned = {
            each
            for name in inventory.properties + inventory.computed_properties
            for each in targets(name, LEFT_TO_RIGHT)
        }
        self._wanted: defaultdict[Page, dict[str, tuple[Target, set[str]]]] = defaultdict(dict)
        self._done: set[object] = set()
        self._scenes = [(page, new.scene(page)) for page in inventory.pages if old.has(page)]
        self._pages = self._real_pages()
        for number, (key, suspect) in enumerate(self._suspects()):
            if number >= MAX_EDITS:
                self.unmeasured.append(
                    Unmeasured(suspect.span, f"only the first {MAX_EDITS:,} edits get their own measurements")
                )
                break
            for side in suspect.sides:
                self._probe(key, suspect.span, side)

    def _real_pages(self) -> list[tuple[Page, set[str]]]:
        """Pages whose elements can be told apart in both revisions, and the sheets that each loads."""
        listed = {scene.page.name: page for page, scene in self._scenes if page.url and not page.stylesheets_from}
        found = []
        for linked in self.new.linked.pages:
            name, sheets = linked.name, {load.sheet for load in linked.cascade.loads}
            before, after = (site.plain_document(name) for site in (self.old, self.new))
            if before and after and before.elements == after.elements:
                found.append((listed.get(name) or Page(name, f"/{name}"), sheets))
            elif sheets and (line := self._changed_line(name)):
                reason = "the markup changed, so only the inventory's elements of this page are compared"
                self.doubtful.append(Unmeasured(line, reason))
        return found

    def _suspects(self) -> Iterator[tuple[str, Suspect]]:
        sheets = {
            key: sheet for _, scene in self._scenes for key, sheet in scene.sheets.items()
        } | self.new.linked.sheets
        before = {key: sheet for page, _ in self._scenes for key, sheet in self.old.scene(page).sheets.items()}
        before |= self.old.linked.sheets
        for key, sheet in sheets.items():
            if key not in before:
                self.doubtful.append(
                    Unmeasured(Span(sheet.file, sheet.offset, sheet.offset), "this sheet is newly loaded")
                )
            for suspect in sheet_suspects(before.get(key, sheet), sheet):
                if suspect.kind == "sheet":
                    self.doubtful.append(Unmeasured(suspect.span, "only the inventory is measured for an at-rule"))
                yield key, suspect
        for path in self.new.tree.paths():
            if path.lower().endswith(".css") and path not in sheets and (line := self._changed_line(path)):
                self.unmeasured.append(Unmeasured(line, "no page loads this sheet"))

    def _changed_line(self, path: str) -> Span | None:
        before, after = self.old.sources.text(path), self.new.sources.text(path)
        return changed_line(path, before, after) if before != after else None

    def _probe(self, sheet: str, span: Span, side: Written) -> None:
        if not isinstance(side.holder, Rule):
            self.doubtful.append(Unmeasured(span, "animations are measured at their start only"))
            return
        variant = variant_for(side.holder.condition, self.variants, len(self.inventory.variants) + MAX_EXTRA_VARIANTS)
        conditions = shorten(" ".join(side.holder.at_rules))
        if variant is None:
            self.unmeasured.append(Unmeasured(span, f"{conditions} holds in no variant that can be captured"))
            return
        if any(tests(left_of(side.holder.condition, variant))) or side.holder.branches[0].selector.scope:
            self.doubtful.append(Unmeasured(span, f"{conditions} may not hold for any measured element"))
        names = set(targets(side.declaration.name, LEFT_TO_RIGHT))
        unpinned = names - self._pinned if variant in self.inventory.variants else names
        for branch in side.holder.branches if names else ():
            self.spans[branch.text].append(span)
            if (key := (sheet, branch.selector, frozenset(names), frozenset(unpinned))) not in self._done:
                self._done.add(key)
                self._bench(sheet, span, branch, names, unpinned)
                self._elements(sheet, span, branch, names, unpinned)

    def _want(self, page: Page, target: Target, names: set[str]) -> None:
        if names:
            bare = Page(page.name, page.url, page.stylesheets_from, page.cascade_of)
            self._wanted[bare].setdefault(target.key, (target, set()))[1].update(names)

    def _bench(self, sheet: str, span: Span, branch: Branch, names: set[str], unpinned: set[str]) -> None:
        hosts = [page for page, scene in self._scenes if sheet in scene.sheets and (page.bench or page.bench_selectors)]
        loading = (page for page in self.new.linked.pages if any(load.sheet == sheet for load in page.cascade.loads))
        hosts = hosts or [Page(f"bench ({page.name})", cascade_of=page.name) for page in loading]
        target = bench_target(branch.text)
        if isinstance(target, str) or not hosts or not self.old.has(hosts[0]):
            reason = target if isinstance(target, str) else "no page loaded it before"
            self.doubtful.append(Unmeasured(span, f"{shorten(branch.text)} cannot be benched: {reason}"))
            return
        is_plain = PLAIN_SELECTOR.fullmatch(branch.text)
        covering = [
            page for page in hosts if branch.text in page.bench_selectors or (is_plain and branch.text in page.bench)
        ]
        self._want((covering or hosts)[0], target, unpinned if covering else names)

    def _elements(self, sheet: str, span: Span, branch: Branch, names: set[str], unpinned: set[str]) -> None:
        box = branch.selector.pseudo_element or None
        seen: set[object] = set()
        for page, sheets in self._pages if box in (None, "::before", "::after") else ():
            document = self.new.plain_document(self.new.file_of(page.url)) if sheet in sheets else None
            if document is None:
                continue
            matcher = matcher_of(document, toggles(self.variants))
            forest = matcher.forest
            at_rest = (
                at
                for match, at in matcher.matches(branch.selector).items()
                if match.state is ALWAYS or all(t.variable[0] == "." for t in tests(match.state))
            )
            matched = sorted(element for elements in at_rest for element in elements if is_drawn(forest, element))
            entries = (
                {min(matcher.select(e.selector), default=-1): e for e in page.elements if e.pseudo == box and not e.set}
                if matched
                else {}
            )
            for element in sorted(matched, key=lambda each: each not in entries):
                ancestry = frozenset(sheets), *(str(forest.elements[each]) for each in forest.lineage(element))
                if entry := entries.get(element):
                    wanted = {name for name in unpinned if not (entry.custom and name.startswith("--"))}
                    self._want(
                        page,
                        Target(entry.key, 0, entry.selector, pseudo=box, unhide=entry.unhide, set=entry.set),
                        wanted,
                    )
                elif ancestry not in seen and len(seen) < MAX_ELEMENTS:
                    selector = selector_for(matcher, element)
                    self._want(page, Target(selector + (box or ""), 0, selector, pseudo=box, unhide=True), names)
                seen.add(ancestry)
        if len(seen) > MAX_ELEMENTS:
            reason = f"{counted(len(seen) - MAX_ELEMENTS, 'more element')} matching {shorten(branch.text)} went unread"
            self.unmeasured.append(Unmeasured(span, reason))

    def batches(self, earlier: Sequence[Batch]) -> list[Batch]:
        """Reuses an earlier batch that asks the same, so that its measurements are reused too."""
        batches = []
        for page, wanted in self._wanted.items():
            readings = list(dict.fromkeys(_reading(names) for _, names in wanted.values()))
            listed = [replace(target, reading=readings.index(_reading(names))) for target, names in wanted.values()]
            same = (each for each in earlier if (each.page, each.targets, each.readings) == (page, listed, readings))
            batches.append(next(same, None) or Batch(page, listed, readings, {}))
        return batches
