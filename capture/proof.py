"""Proves in the browser that a refactoring changes nothing."""

import asyncio
from collections.abc import Mapping, Sequence

from msgspec import Struct

from tiebreak.capture.baseline import hashes
from tiebreak.capture.changes import Drift, add_changes
from tiebreak.capture.discovery import pinned_properties
from tiebreak.capture.inventory import Inventory, Page, Variant
from tiebreak.capture.site import Site
from tiebreak.capture.snapshot import Progress, Snapshot, capture
from tiebreak.capture.specimen import variant_for
from tiebreak.capture.studio import Studio
from tiebreak.capture.targets import batch_of
from tiebreak.cascade.sheet import Rule

MAX_EXTRA_VARIANTS = 12
Touched = Mapping[str, Sequence[Rule]]  # by the page whose cascade they are benched on


class Proof(Struct, frozen=True):
    drift: Drift
    digest: str  # of the inventory's capture
    elements: int
    selectors: int
    unmeasured: int  # touched selectors that have no bench node, or conditions that no capture can meet


def _bench(touched: Touched, variants: Sequence[Variant]) -> tuple[Inventory, set[str]]:
    """An inventory of the touched selectors, and those of them whose conditions it cannot meet."""
    rules, met, unmet = [rule for each in touched.values() for rule in each], list(variants), set[str]()
    for rule in rules:
        if variant_for(rule.condition, met, len(variants) + MAX_EXTRA_VARIANTS) is None:
            unmet.update(branch.text for branch in rule.branches)
    pages = tuple(
        Page(f"bench of {name}", cascade_of=name, bench_selectors=tuple(b.text for rule in each for b in rule.branches))
        for name, each in touched.items()
    )
    resolved, computed = pinned_properties(rules)
    tokens = {each.name for rule in rules for each in rule.declarations if each.name.startswith("--")}
    return Inventory((*resolved, *sorted(tokens)), tuple(met), pages, computed), unmet


async def prove(
    studio: Studio, before: Site, after: Site, inventory: Inventory, touched: Touched, progress: Progress | None
) -> Proof:
    """Each side is loaded and measured afresh, so that the proof owes nothing to our reading of the edits."""
    bench, unmeasured = _bench(touched, inventory.variants)
    work = [([batch_of(page, each) for page in each.pages], each.variants) for each in (inventory, bench)]
    sides: list[list[Snapshot]] = []
    for site in (before, after):
        studio.unload()
        sides.append([await capture(studio, site, batches, variants, progress=progress) for batches, variants in work])

    def judge() -> Proof:
        drift, (pages, benched) = Drift(), sides[1]
        for old, new in zip(*sides, strict=True):
            add_changes(drift, old, new)
        measured = {key for shot in benched.shots.values() for key in shot.rows} - unmeasured
        left_out = {key for shot in benched.shots.values() for key in shot.problems} | unmeasured
        elements = pages.size // len(pages.variants)
        return Proof(drift, hashes(pages).digest, elements, len(measured), len(left_out))

    return await asyncio.to_thread(judge)
