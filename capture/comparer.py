"""Compares revision after revision of a project with one reference, reusing all that it can."""

import asyncio

from tiebreak.capture.changes import Drift, Unmeasured, add_changes
from tiebreak.capture.inventory import Inventory
from tiebreak.capture.probes import Probes
from tiebreak.capture.site import Site
from tiebreak.capture.snapshot import Progress, Snapshot, capture
from tiebreak.capture.studio import Studio
from tiebreak.capture.targets import Batch, batch_of
from tiebreak.cascade.text import Span, shorten


class Comparer:
    def __init__(self, studio: Studio, inventory: Inventory) -> None:
        self.studio, self.inventory = studio, inventory
        self.batches = [batch_of(page, inventory) for page in inventory.pages]
        self.latest: Snapshot | None = None
        self._probe_batches: list[Batch] = []
        self._probed: list[Snapshot | None] = [None, None]

    async def capture(self, site: Site, progress: Progress | None = None, is_past: bool = False) -> Snapshot:
        """A past revision may lack some of the inventory's pages."""
        studio, variants = self.studio, self.inventory.variants
        batches = (
            await asyncio.to_thread(lambda: [b for b in self.batches if site.has(b.page)]) if is_past else self.batches
        )
        self.latest = await capture(studio, site, batches, variants, self.latest, progress)
        return self.latest

    async def drift(self, reference: Snapshot, site: Site, progress: Progress | None = None) -> tuple[Snapshot, Drift]:
        probes = await asyncio.to_thread(Probes, reference.site, site, self.inventory)
        batches = self._probe_batches = probes.batches(self._probe_batches)
        # The reference goes first, which leaves the tabs holding the newest sheets.
        before = await capture(self.studio, reference.site, batches, probes.variants, self._probed[0])
        self._probed[0] = before
        after = await capture(self.studio, site, batches, probes.variants, self._probed[1])
        self._probed[1] = after
        current = await self.capture(site, progress)
        return current, await asyncio.to_thread(_drift, reference, current, before, after, probes)


def _drift(reference: Snapshot, current: Snapshot, before: Snapshot, after: Snapshot, probes: Probes) -> Drift:
    drift = Drift()
    add_changes(drift, reference, current)
    add_changes(drift, before, after)
    doubtful = list(probes.doubtful)
    for shot in after.shots.values():
        for key, problem in shot.problems.items():
            doubtful += [Unmeasured(span, f"{shorten(key)}: {problem}") for span in probes.spans.get(key, ())]
    for name in current.shots.keys() - reference.shots.keys():
        doubtful.append(Unmeasured(Span(current.shots[name].scene.page.name, 0, 0), "this page is new"))
    unmeasured = [*probes.unmeasured, *(each for each in doubtful if each.span not in drift.causes)]
    drift.unmeasured = sorted({each.span: each for each in reversed(unmeasured)}.values(), key=lambda each: each.span)
    return drift
