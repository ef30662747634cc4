"""Hover: a selector's weight, declarations and bench hash; a declaration's competitors; a link's order; a shift."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from tiebreak.capture.baseline import Baseline, element_hash, read_baseline
from tiebreak.capture.errors import Failure
from tiebreak.capture.inventory import read_inventory
from tiebreak.capture.stamps import stamp
from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.explain import branches_at, declarations_at, declared, explain
from tiebreak.cascade.file_order import FileOrder
from tiebreak.cascade.findings import Finding
from tiebreak.cascade.selector_parser import parse_selector
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.sheet import Branch
from tiebreak.cascade.text import Span, counted, shorten
from tiebreak.server.lsp.folder import Folder
from tiebreak.server.lsp.markdown import as_plain_text, code, escaped, link

MAX_LISTED = 25


@lru_cache(maxsize=8)
def _recorded(
    inventory: Path, baseline: Path, *stamps: int
) -> tuple[dict[Selector | None, list[tuple[str, str]]], Baseline | None]:
    """The inventory's pages and keys by selector, and the baseline."""
    keys = defaultdict(list)
    for page in read_inventory(inventory).pages:
        for key, text in (
            *((key, key) for key in (*page.bench, *page.branches)),
            *((e.key, e.selector) for e in page.elements),
        ):
            keys[parse_selector(text)].append((page.name, key))
    return keys, read_baseline(baseline) if baseline.exists() else None


def _hashes(folder: Folder, selector: Selector) -> Iterator[str]:
    paths, outcome = (folder.workspace.inventory_path, folder.workspace.baseline_path), folder.captures.outcome
    if not paths[0].exists():
        yield "No bench hash: there is no inventory. `tiebreak init` writes one."
        return
    try:
        keys, baseline = _recorded(*paths, *map(stamp, paths))
    except Failure as failure:
        yield f"No bench hash: {escaped(str(failure))}"
        return
    if selector not in keys:
        yield "No bench hash: this selector is not in the inventory. Edits to it are still measured on save."
    for page, key in keys.get(selector, [])[:4]:
        recorded = baseline.elements.get(page, {}).get(key) if baseline else None
        shot = outcome.current.shots.get(page) if outcome else None
        state = escaped(shot.problems.get(key, "") if shot else folder.captures.failure) or "not captured yet"
        if outcome and shot and key in shot.rows:
            current, before = element_hash(outcome.current, page, key), outcome.reference.shots.get(page)
            rows = zip(
                outcome.current.variants, shot.rows[key], before.rows.get(key, ()) if before else (), strict=False
            )
            differing = [variant.name for variant, new, old in rows if new != old]
            state = code(current) + (", unchanged" if current == recorded else ", changed" * bool(recorded))
            if differing and current != recorded and (page, key) not in outcome.unexplained:
                state += f" in {len(differing)} of {len(shot.rows[key])} variants: {escaped(', '.join(differing))}"
        yield f"**Bench hash** ({escaped(page)}): baseline {code(recorded) if recorded else 'none'}, current {state}"


def _link(folder: Folder, analysis: Analysis, span: Span) -> str:
    line = analysis.sources.lines(span.file).number(span.start)
    return link(f"{span.file}:{line}", f"{folder.documents.uri_of(span.file)}#L{line}")


def _selector(folder: Folder, analysis: Analysis, branch: Branch) -> Iterator[str]:
    yield f"{code(branch.text)} has specificity **({', '.join(map(str, branch.selector.specificity))})**"
    entries = declared(analysis, branch.selector)
    items = [
        f"{number}. {_link(folder, analysis, analysis.placement.shown(each.place))}"
        + "".join(f" in {code(shorten(at_rule))}" for at_rule in rule.at_rules)
        + " (here)" * (each == branch and len(entries) > 1)
        for number, (rule, each) in enumerate(entries[:MAX_LISTED], 1)
    ]
    yield "Declared once:" if len(entries) == 1 else f"Declared {counted(len(entries), 'time')}, in load order:"
    yield "\n".join(items) + f"\n\nand {len(entries) - MAX_LISTED:,} more" * (len(entries) > MAX_LISTED)


def _order(folder: Folder, analysis: Analysis, key: str) -> Iterator[str]:
    """What a linked sheet, with all that it imports, must stay before and after."""
    order, group = FileOrder(analysis), analysis.linked.with_imports(key)
    bound = [pair for pair in order.pairs if (pair[0] in group) != (pair[1] in group)]
    for side, word in ((1, "after"), (0, "before")):
        items = []
        for pair in [pair for pair in bound if pair[side] in group][:MAX_LISTED]:
            first, *more = order.reasons(pair)
            places = (analysis.placement.shown(place) for place in (first.first, first.second) if place)
            links = ", ".join(_link(folder, analysis, each) for each in places)
            text = f"- {code(pair[1 - side])}: {escaped(first.text)} {links}".rstrip()
            items.append(text + f", and {counted(len(more), 'more tie')}" * bool(more))
        yield from [f"{code(key)} must load **{word}**:", "\n".join(items)] * bool(items)
    free = [pair[pair[0] == key] for pair in order.free_pairs(key) if not group.issuperset(pair)]
    if free := [other for other in free if not any(other in pair for pair in bound)]:
        names = ", ".join(map(code, free[:MAX_LISTED])) + f" and {len(free) - MAX_LISTED} more" * (
            len(free) > MAX_LISTED
        )
        yield f"For the known markup, {code(key)} is **free** to change places with {names}."


def _static(folder: Folder, analysis: Analysis, span: Span) -> tuple[list[str], Selector | None, Span]:
    for branch in branches_at(analysis, span):
        return list(_selector(folder, analysis, branch)), branch.selector, analysis.placement.shown(branch.place)
    for rule, declaration in declarations_at(analysis, span):
        blocks = []
        for contest in (each for each in explain(analysis, rule, declaration) if len(each.competitors) > 1):
            items = [
                f"{number}. {code(each.text)} {_link(folder, analysis, each.span) if each.span else ''} "
                + (f"**{each.verdict}** (this one)" if each.is_asked else each.verdict)
                for number, each in enumerate(contest.competitors[:MAX_LISTED], 1)
            ]
            blocks += [f"**{escaped(contest.heading)}**", "\n".join(items)]
        return blocks, None, analysis.placement.shown(declaration.place)
    for key, sites in analysis.linked.sites.items():
        for site in (each if isinstance(each, Span) else analysis.placement.span(each) for each in sites):
            if (
                site.file == span.file
                and site.start <= span.start < site.end
                and key == analysis.index.sheets[key].file
            ):
                return list(_order(folder, analysis, key)), None, site
    return [], None, span


def _picture(finding: Finding) -> Iterator[str]:
    """The block before, dashed, and after."""
    details = finding.details or {}
    if not details.get("from_rect") or not details.get("to_rect"):
        return
    stretch = 1 if details["is_web"] else 2  # a terminal's cell is twice as tall as it is wide
    boxes = [
        (r["x"], r["y"] * stretch, r["width"], r["height"] * stretch)
        for r in (details["from_rect"], details["to_rect"])
    ]
    left, top = (min(box[axis] for box in boxes) for axis in (0, 1))
    width, height = (
        max(1, max(box[axis] + box[axis + 2] for box in boxes) - start) for axis, start in enumerate((left, top))
    )
    scale = min(260 / width, 110 / height)
    styles = (
        'fill="none" stroke="#8b949e" stroke-dasharray="4 3"',
        'fill="#e8833a" fill-opacity=".3" stroke="#e8833a"',
    )
    shapes = "".join(
        f'<rect x="{2 + (x - left) * scale:.1f}" y="{2 + (y - top) * scale:.1f}" '
        f'width="{w * scale:.1f}" height="{h * scale:.1f}" {style}/>'
        for (x, y, w, h), style in zip(boxes, styles, strict=True)
    )
    size = f'width="{width * scale + 4:.0f}" height="{height * scale + 4:.0f}"'
    image = f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{shapes}</svg>'
    yield f"**Layout shift** of {code(details['block'])}, from the dashed box to the filled one"
    yield f"![before and after](data:image/svg+xml;base64,{b64encode(image.encode()).decode()})"


async def hover(folder: Folder, span: Span) -> dict[str, Any] | None:
    def ask(analysis: Analysis) -> tuple[list[str], Selector | None, dict[str, Any]]:
        blocks, selector, found = _static(folder, analysis, span)
        return (
            blocks,
            selector,
            folder.documents.range(found if found.file == span.file else span, analysis.sources.text),
        )

    blocks, selector, range_ = await folder.analyst.ask(ask)
    blocks += _hashes(folder, selector) if selector else ()
    for finding, _ in folder.findings_in(span.file):
        blocks += _picture(finding) if finding.span.touches(span) else ()
    if not blocks:
        return None
    formats, text = folder.client.can("text_document.hover.content_format"), "\n\n".join(blocks)
    is_markdown = not formats or "markdown" in formats
    return {
        "contents": {
            "kind": "markdown" if is_markdown else "plaintext",
            "value": text if is_markdown else as_plain_text(text),
        },
        "range": range_,
    }
