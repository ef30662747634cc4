"""Captures a project, and says how it differs from the baseline, else from git HEAD, else from how it was opened."""

import asyncio
from collections.abc import Iterator

from msgspec import Struct, field

from tiebreak.capture import git
from tiebreak.capture.baseline import Baseline, compare, element_hash, hashes, read_baseline, write_baseline
from tiebreak.capture.changes import Drift, Unmeasured
from tiebreak.capture.comparer import Comparer
from tiebreak.capture.discovery import discover
from tiebreak.capture.inventory import read_inventory
from tiebreak.capture.site import Site
from tiebreak.capture.snapshot import Progress, Snapshot
from tiebreak.capture.stamps import stamp
from tiebreak.capture.studio import Studio
from tiebreak.capture.tree import DiskTree, Tree
from tiebreak.cascade.text import Span, counted
from tiebreak.server.inventory_file import create_inventory
from tiebreak.server.workspace import Workspace

NO_VALUES = "old values are missing: no cached copy or git revision gives the baseline's hashes"


class Outcome(Struct):
    against: str  # "the baseline", a git revision, or "the files as they were opened"
    reference: Snapshot
    current: Snapshot
    drift: Drift
    baseline: Baseline | None = None
    unexplained: list[tuple[str, str]] = field(default_factory=list)  # moved hashes for which we have no old values
    out_of_step: list[str] = field(default_factory=list)

    @property
    def changed(self) -> int:
        return len(self.drift.elements | set(self.unexplained))

    @property
    def summary(self) -> str:
        measured = f"{counted(self.drift.compared, 'element')} in {counted(len(self.current.variants), 'variant')}"
        verdict = f"{counted(self.changed, 'element')} changed" if self.changed else "No change"
        unmeasured = f"; {counted(len(self.drift.unmeasured), 'edit')} not measured" * bool(self.drift.unmeasured)
        return f"{verdict} against {self.against} ({measured}){unmeasured}{self.browser_note}"

    @property
    def browser_note(self) -> str:
        recorded = self.baseline.browser if self.baseline else ""
        is_other = self.unexplained and recorded and recorded != self.current.browser
        return (
            f". The baseline was recorded in Chromium {recorded}, and this is {self.current.browser}"
            if is_other
            else ""
        )


class Monitor:
    def __init__(
        self, workspace: Workspace, studio: Studio, opened: Tree, origin: str | None = None, prefer_project: bool = True
    ) -> None:
        self.workspace, self.studio, self.opened = workspace, studio, opened
        self.origin = origin or workspace.settings.origin
        self.prefer_project = prefer_project
        self._comparer: Comparer | None = None
        self._inventory_stamp: int | None = None
        self._basis: object = None
        self._reference: Outcome | None = None
        self._last_site: Site | None = None

    def site(self, tree: Tree) -> Site:
        prefer_project = self.prefer_project or tree is not self.opened  # an origin serves only the present
        self._last_site = Site(tree, self.workspace.options, self.origin, self._last_site, prefer_project)
        return self._last_site

    async def comparer(self, site: Site) -> Comparer:
        """For the inventory on disk, or for one worked out from the site if there is none."""
        path = self.workspace.inventory_path
        self.studio.warm_up()
        if self._comparer is None or self._inventory_stamp != stamp(path):
            now = stamp(path)
            inventory = read_inventory(path) if now else await asyncio.to_thread(discover, site)
            self._comparer, self._inventory_stamp = Comparer(self.studio, inventory), now
        return self._comparer

    @property
    def is_up_to_date(self) -> bool:
        """Whether the inventory and the baseline on disk are those in use."""
        in_use = self._comparer, stamp(self.workspace.baseline_path), None
        return self._basis == in_use and self._inventory_stamp == stamp(self.workspace.inventory_path)

    async def check(self, tree: Tree, progress: Progress | None = None) -> Outcome:
        site = self.site(tree)
        comparer = await self.comparer(site)
        baseline_stamp = stamp(self.workspace.baseline_path) if self._inventory_stamp else 0
        commit = None if baseline_stamp else await asyncio.to_thread(git.head, self.workspace.root)
        if self._reference is None or self._basis != (comparer, baseline_stamp, commit):
            if baseline_stamp:
                self._reference = await self._match_baseline(comparer, site, progress)
            else:
                past = (
                    await asyncio.to_thread(git.GitTree, self.workspace.root, commit, self.opened) if commit else None
                )
                is_tracked = past is not None and any(path.lower().endswith((".css", ".html")) for path in past.paths())
                before = await comparer.capture(self.site(past if past and is_tracked else self.opened), progress, True)
                self._reference = Outcome(
                    "HEAD" if is_tracked else "the files as they were opened", before, before, Drift()
                )
            self._basis = comparer, baseline_stamp, commit
        known = self._reference
        if known.reference.site is site:
            return known
        current, drift = await comparer.drift(known.reference, site, progress)
        outcome = Outcome(known.against, known.reference, current, drift, known.baseline, [], known.out_of_step)
        if known.baseline and known.unexplained:
            recorded = known.baseline.elements
            outcome.unexplained = await asyncio.to_thread(
                lambda: [
                    (p, k)
                    for p, k in known.unexplained
                    if k not in current.shots[p].rows or element_hash(current, p, k) != recorded[p][k]
                ]
            )
            if not outcome.unexplained:  # back at the baseline, which makes these files its source
                self._reference = None
                return await self.check(tree, progress)
        return outcome

    def _past_trees(self, baseline: Baseline, present: Tree) -> Iterator[Tree]:
        if texts := self.workspace.cache.read("baselines", baseline.digest):
            yield Tree(texts)
        root = self.workspace.root
        head = git.head(root)
        for commit in dict.fromkeys([head, *git.commits_touching(root, self.workspace.baseline_path)] if head else ()):
            yield git.GitTree(root, commit, present)

    async def _match_baseline(self, comparer: Comparer, site: Site, progress: Progress | None) -> Outcome:
        """Finds files whose capture gives the baseline's hashes: the present ones, a cached copy, or a commit."""
        baseline = read_baseline(self.workspace.baseline_path)
        await asyncio.to_thread(site.tree.frozen)
        current = await comparer.capture(site, progress)
        comparison = compare(baseline, await asyncio.to_thread(hashes, current), comparer.inventory)
        drift = Drift(compared=sum(len(shot.rows) for shot in current.shots.values()))
        outcome = Outcome(
            "the baseline", current, current, drift, baseline, comparison.elements, comparison.out_of_step
        )
        if not comparison.elements:
            await asyncio.to_thread(self._remember, baseline, site.tree)
            return outcome
        trees = self._past_trees(baseline, site.tree)
        while tree := await asyncio.to_thread(next, trees, None):
            past = await comparer.capture(self.site(tree), progress, is_past=True)
            if len(past.shots) == len(current.shots):
                if not compare(baseline, await asyncio.to_thread(hashes, past), comparer.inventory).elements:
                    return Outcome("the baseline", past, past, Drift(), baseline, [], comparison.out_of_step)
        return outcome

    def _remember(self, baseline: Baseline, tree: Tree) -> None:
        self.workspace.cache.write("baselines", baseline.digest, tree.frozen().texts)

    async def record(self, tree: DiskTree, progress: Progress | None = None, is_last: bool = False) -> Outcome:
        """Writes the baseline from a fresh, full capture. A project with no inventory gets one.

        If no capture will follow, the browser closes meanwhile.
        """
        site, path = self.site(tree), self.workspace.baseline_path
        if not self.workspace.inventory_path.exists():
            await asyncio.to_thread(create_inventory, site, self.workspace.inventory_path)
        comparer = await self.comparer(site)
        comparer.latest = None
        self.studio.unload()
        current = await comparer.capture(site, progress)
        await asyncio.to_thread(tree.frozen)
        current.require_current(tree, "the baseline was not recorded")
        baseline, _ = await asyncio.gather(
            asyncio.to_thread(hashes, current), self.studio.close() if is_last else asyncio.sleep(0)
        )
        write_baseline(path, baseline)
        drift = Drift(compared=sum(len(shot.rows) for shot in current.shots.values()))
        self._reference = Outcome("the baseline", current, current, drift, baseline)
        self._basis = comparer, stamp(path), None
        await asyncio.to_thread(self._remember, baseline, tree)
        return self._reference

    async def diff(self, tree: DiskTree, revision: str, progress: Progress | None = None) -> Outcome:
        self.studio.warm_up()
        past = git.GitTree(self.workspace.root, git.commit_of(self.workspace.root, revision), tree)
        await asyncio.to_thread(tree.frozen)  # as they are at the moment of this revision
        comparer = await self.comparer(self.site(tree))
        before = await comparer.capture(self.site(past), progress, is_past=True)
        current, drift = await comparer.drift(before, self.site(tree), progress)
        current.require_current(tree)
        ignored = [
            path for path in sorted(past.borrowed) if path.endswith(".css") and self.workspace.options.is_own(path)
        ]
        drift.unmeasured += [
            Unmeasured(Span(path, 0, 0), "git does not hold this sheet's old text") for path in ignored
        ]
        return Outcome(revision, before, current, drift)
