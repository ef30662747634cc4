"""Creates an inventory, or adds to one while keeping what people wrote."""

from pathlib import Path
from typing import Any

from msgspec import json

from tiebreak.capture.discovery import discover
from tiebreak.capture.errors import Failure
from tiebreak.capture.inventory import FORMAT_VERSION, read_inventory
from tiebreak.capture.site import Site
from tiebreak.capture.storage import read_json, write_json
from tiebreak.cascade.text import counted


def create_inventory(site: Site, path: Path) -> str:
    """Returns what it wrote, in words."""
    inventory = discover(site)
    if not inventory.pages:
        raise Failure("Found no page with styles, and no selector that is declared twice, so there is nothing to list")
    write_json(path, {"version": FORMAT_VERSION, **json.decode(json.encode(inventory))})
    elements = sum(len(page.elements) for page in inventory.pages)
    selectors = sum(len(page.keys) for page in inventory.pages) - elements
    pinned = len(inventory.properties + inventory.computed_properties)
    return (
        f"Wrote {path.name}: {counted(elements, 'element')} and {counted(selectors, 'bench selector')} "
        f"on {counted(len(inventory.pages), 'page')}, {counted(len(inventory.variants), 'variant')}, "
        f"{pinned} properties"
    )


def update_inventory(site: Site, path: Path) -> str:
    """Adds pages, elements and selectors. Properties and variants stay, since adding one moves every hash."""
    known, written = read_inventory(path), read_json(path, dict[str, Any])
    pages = {page["name"]: page for page in written["pages"]}
    taken = {page.name: set(page.keys) for page in known.pages}
    added = 0
    for page in json.decode(json.encode(discover(site, known).pages)):
        lists = {name: page.pop(name) for name in ("elements", "bench", "benchSelectors") if name in page}
        for name, entries in lists.items():
            fresh = [
                each
                for each in entries
                if (each["key"] if name == "elements" else each) not in taken.get(page["name"], ())
            ]
            if fresh:
                pages.setdefault(page["name"], page).setdefault(name, []).extend(fresh)
                added += len(fresh)
    if not added:
        return f"{path.name} already covers the project"
    write_json(path, written | {"pages": list(pages.values())})
    return f"Added {added:,} {'entry' if added == 1 else 'entries'} to {path.name}; record the baseline again"
