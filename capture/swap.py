"""Swaps two declarations of a selector in memory, to prove that a snapshot notices order."""

from tiebreak.capture.errors import Failure
from tiebreak.capture.inventory import Inventory
from tiebreak.capture.site import Site
from tiebreak.capture.tree import Tree
from tiebreak.cascade.syntax import parse_sheet


def swapped(site: Site, inventory: Inventory, selector: str) -> Tree:
    """The project with the first two top-level rules for this selector exchanged."""
    wanted = [branch.selector for rule in parse_sheet(selector + "{}", "").blocks[0].rules for branch in rule.branches]
    for page in inventory.pages:
        spans = [
            sheet.span(block.rules[0].place)
            for sheet in site.scene(page).sheets.values()
            for block in sheet.blocks
            if block.rules and not block.around.depth and not block.at_keyword
            if [each.selector for each in block.rules[0].branches] == wanted
        ][:2]
        if len(spans) == 2:
            texts = {span.file: site.sources.text(span.file) for span in spans}
            rules = [texts[span.file][span.start : span.end] for span in spans]
            for span, rule in sorted(zip(spans, rules[::-1], strict=True), reverse=True):
                texts[span.file] = texts[span.file][: span.start] + rule + texts[span.file][span.end :]
            return Tree(texts, behind=site.tree)
    raise Failure(f"No page of the inventory declares {selector} twice at the top level, so there is nothing to swap")
