"""The data behind an editor's own views: changes by cause, and each page's load order."""

from collections import defaultdict
from typing import Any

from tiebreak.capture.changes import Change
from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.text import Span
from tiebreak.server.lsp.folder import Folder

MAX_ELEMENTS = 500
Item = dict[str, Any]  # label, and any of id, description, tooltip, icon, location and children


def _property(change: Change, variant_count: int, location: object) -> Item:
    variants = "all variants" if len(change.variants) == variant_count else ", ".join(change.variants)
    description = f"{change.before} → {change.after}"
    return {
        "label": change.property,
        "description": description,
        "tooltip": f"{description} in {variants}",
        "icon": "symbol-property",
        "location": location,
    }


def changes(folder: Folder) -> list[Item]:
    """By cause, then element, then property."""
    outcome, tracked, items = folder.captures.outcome, folder.slow["drift"], []
    causes = list(outcome.drift.causes.values()) if outcome else []
    for finding in tracked.findings:
        location = folder.documents.location(finding.span, tracked.text)
        where = f"{finding.span.file.rpartition('/')[2]}:{location['range']['start']['line'] + 1}"
        item: Item = {
            "label": where,
            "description": finding.message,
            "tooltip": finding.message,
            "location": location,
            "icon": "question",
        }
        if outcome and finding.details:
            cause = causes[finding.details["cause"]]
            by_element: defaultdict[tuple[str, str], list[Change]] = defaultdict(list)
            for change in dict.fromkeys([*cause.leading, *cause.changes]):
                by_element[change.page, change.element].append(change)
            item |= {
                "id": f"{folder.documents.uri_of(finding.span.file)}#{finding.details['cause']}",
                "icon": "diff",
                "children": [],
            }
            for (page, key), found in list(by_element.items())[:MAX_ELEMENTS]:
                markup = cause.markup((page, key))
                place = folder.documents.location(markup, outcome.current.site.sources.text) if markup else location
                children = [_property(change, len(cause.variants), location) for change in found]
                item["children"].append(
                    {"label": key, "description": page, "icon": "code", "location": place, "children": children}
                )
        items.append(item)
    return items


def as_text(items: list[Item], depth: int = 0) -> str:
    return "".join(
        f"{'  ' * depth}{item['label']}  {item.get('tooltip') or item['description']}\n"
        + as_text(item.get("children", []), depth + 1)
        for item in items
    )


async def load_order(folder: Folder) -> list[Item]:
    def ask(analysis: Analysis) -> list[Item]:
        def at(file: str, offset: int = 0) -> object:
            return folder.documents.location(Span(file, offset, offset), analysis.sources.text)

        items = []
        for page in {page.name: page for page in reversed(analysis.linked.pages)}.values():
            children = []
            for number, load in enumerate(page.cascade.loads, 1):
                sheet = analysis.index.sheets[load.sheet]
                label = f"{number}. {sheet.file if sheet.key == sheet.file else f'<style> in {sheet.file}'}"
                notes = ["imported"] * (len(load.route) > 1) + list(load.at_rules)
                children.append(
                    {
                        "label": label,
                        "description": " ".join(notes),
                        "icon": "symbol-color",
                        "location": at(sheet.file, sheet.offset),
                    }
                )
            children += [{"label": url, "description": "not found", "icon": "warning"} for url in page.lacks]
            about = {"page": "", "entry": "script entry", "listed": "from settings", "alone": "loaded by no page"}[
                page.kind
            ]
            location = None if page.kind == "listed" else at(page.name)
            items += [
                {"label": page.name, "description": about, "icon": "file", "location": location, "children": children}
            ] * bool(children)
        return items[::-1]

    return await folder.analyst.ask(ask)
