"""Holds incremental, pruned captures equal to full ones."""

from collections import Counter

from tests.support.edits import Editing
from tiebreak.capture.baseline import dump
from tiebreak.capture.changes import Drift, add_changes
from tiebreak.capture.site import Site
from tiebreak.capture.snapshot import capture
from tiebreak.capture.targets import batch_of
from tiebreak.capture.tree import Tree
from tiebreak.cascade.linker import Options


def site_of(files, earlier=None):
    return Site(Tree(files), Options(), earlier=earlier)


def cells(snapshot):
    return {
        (page, key, name, variant): value
        for page, variants in dump(snapshot).items()
        for variant, records in variants.items()
        for key, record in records.items()
        for name, value in record.items()
    }


def differences(before, after):
    return {cell: (before.get(cell), after.get(cell)) for cell in before | after if before.get(cell) != after.get(cell)}


async def run_edits(warm, cold, seed, count):
    """Counts what went right and wrong over a run of edits. `cold` loads every page afresh and reads everything."""
    editing, tally, faults = Editing(seed), Counter(), []
    inventory = editing.inventory
    batches = [batch_of(page, inventory) for page in inventory.pages]

    async def full():
        cold.unload()
        return cells(await capture(cold, site_of(editing.files), batches, inventory.variants, is_pruned=False))

    snapshot, truth = await capture(warm, site_of(editing.files), batches, inventory.variants), await full()
    faults += [(seed, "first", *each) for each in differences(truth, cells(snapshot)).items()][:2]
    for _ in range(count):
        kind, file, lines = editing.edit()
        newer = await capture(warm, site_of(editing.files, snapshot.site), batches, inventory.variants, snapshot)
        drift, newer_truth = Drift(), await full()
        add_changes(drift, snapshot, newer)
        found = {
            (c.page, c.element, c.property, variant): (c.before, c.after)
            for cause in drift.causes.values()
            for c in cause.changes
            for variant in c.variants
        }
        faults += [(seed, kind, *each) for each in differences(differences(truth, newer_truth), found).items()][:2]
        tally.update(edits=1, changing=bool(found), measured=newer.measured, cells=newer.size)
        numbers = [
            span and span.file == file and newer.site.sources.lines(file).number(span.start) for span in drift.causes
        ]
        if not all(number and number in lines for number in numbers):
            tally[f"misblamed {kind}"] += 1
        snapshot, truth = newer, newer_truth
    return tally, faults
