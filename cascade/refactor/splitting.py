"""Cuts a sheet between top-level rules, and has all that loaded it load the parts."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from urllib.parse import quote

from msgspec import Struct

from tiebreak.cascade.linker import Linked, Site
from tiebreak.cascade.refactor.patches import Patch, applied
from tiebreak.cascade.refactor.sections import heading
from tiebreak.cascade.refactor.surgery import breaks_in, line_break, space_before
from tiebreak.cascade.refactor.urls import rebased
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.scanner import COMMENT
from tiebreak.cascade.sheet import ANONYMOUS, Sheet
from tiebreak.cascade.source_maps import REFERENCE
from tiebreak.cascade.text import Lines, Span

# What may be written several times over: not a link that a script finds by its id, nor an import whose value is used.
_REPEATABLE = re.compile(
    r"""<link\s(?!.*\b(?:id|onload)\s*=)|import\s*["']|@import(?!.*\blayer\b(?!\())""", re.I | re.S
)


class Unsplittable(Exception):
    """The message says why."""


class Split(Struct, frozen=True):
    parts: dict[str, str]  # the text of each new file, in order
    relinked: dict[str, str]  # the new text of each file that loaded the sheet
    unchanged: list[Span]  # links that cannot be repeated, and so still name the sheet


def cut_offset(sheet: Sheet, lines: Lines, line: int) -> int:
    """Where a part starts whose first line is this one, counted from 1."""
    if not 1 < line <= len(lines.starts) or not sheet.text[lines.starts[line - 1] :].strip():
        raise Unsplittable(f"a cut at line {line} of {sheet.file} would leave an empty part")
    offset = lines.starts[line - 1]
    number = sheet.lineage(offset)[0]
    if any(block.at_keyword == "import" and not block.around.depth for block in sheet.blocks[number:]):
        raise Unsplittable(f"line {line} of {sheet.file} is above an @import; cut below the last one")
    start = sheet.starts[number]
    body = sheet.origin(number)
    holders = [(each.span(), "a comment") for each in re.compile(COMMENT).finditer(sheet.text, start, body)]
    for (first, last), what in [*holders, ((body, sheet.end(number)), "a rule")]:
        if first < offset < last:
            where = f"lines {lines.number(first)} to {lines.number(last - 1)}"
            raise Unsplittable(f"line {line} of {sheet.file} is inside {what} ({where}); cut before it or after it")
    return offset


def split(workshop: Workshop, sheet: Sheet, offsets: Sequence[int], folder: str) -> Split:
    if refusal := workshop.refusal(sheet):
        raise Unsplittable(refusal)
    if sheet.file.lower().endswith(".module.css"):
        raise Unsplittable(f"the names in {sheet.file} are local to it")
    if folder != posixpath.dirname(sheet.file):
        declarations = (each for rule in sheet.rules for each in rule.declarations)
        if token := next(filter(None, map(workshop.relative_token, declarations)), ""):
            raise Unsplittable(f"the relative URL in {token} would be read from another folder")
    parts = dict(_parts(sheet, offsets, folder))
    sources, changes, unchanged = workshop.analysis.sources, [], []
    for span in dict.fromkeys(_span(workshop, site) for site in workshop.analysis.linked.sites.get(sheet.key, ())):
        is_own = workshop.analysis.options.is_own(span.file) and span.file != sheet.file
        if is_own and (links := _links(sources.text(span.file), span, sheet.file, list(parts))):
            changes.append(Patch(span, links))
        else:
            unchanged.append(span)
    return Split(parts, applied(changes, sources.text), unchanged)


def _span(workshop: Workshop, site: Site) -> Span:
    if isinstance(site, Span):
        return site
    span = workshop.analysis.placement.span(site)
    return Span(
        span.file, span.start, span.end - len(space_before(workshop.analysis.sources.text(span.file), span.end))
    )


def _parts(sheet: Sheet, offsets: Sequence[int], folder: str) -> Iterator[tuple[str, str]]:
    stem = re.sub(r"\.css\Z", "", posixpath.basename(sheet.file), flags=re.I)
    charset = sheet.text_of(0) + line_break(sheet.text) if sheet.text.startswith('@charset "') else ""
    width = len(str(len(offsets) + 1))
    for number, (start, end) in enumerate(pairwise([0, *offsets, len(sheet.text)]), 1):
        name = "-".join(filter(None, (stem, f"{number:0{width}}", heading(sheet, start, end))))
        path = posixpath.join(folder, f"{name}.css")
        text = REFERENCE.sub("", sheet.text[start:end])  # a map of the whole fits no part
        yield path, charset * bool(start) + rebased(text, sheet.file, path)


def _links(text: str, span: Span, old: str, parts: Sequence[str]) -> str:
    """The link once for each part, or nothing if it cannot be repeated."""
    link, name = text[span.start : span.end], posixpath.basename(old)
    names = "|".join(map(re.escape, {name, quote(name)}))
    addresses = list(re.finditer(rf"""(?<![^"'(=\s])((?:[^"'()=<>]*/)?)({names})(?![\w.-])""", link))
    if len(addresses) != 1 or not _REPEATABLE.match(link):
        return ""
    [address] = addresses

    def linking(part: str) -> str:
        path = posixpath.relpath(f"/{part}", f"/{posixpath.dirname(old)}")
        head, path = address[1], quote(path) if "%" in address[2] else path
        while path.startswith("../") and (shorter := re.sub(r"(?<![^/])(?!\.\.?/)[\w%.-]+/\Z", "", head)) != head:
            head, path = shorter, path[3:]
        return link[: address.start()] + head + path + link[address.end() :]

    space = space_before(text, span.start)
    starts_a_line = breaks_in(space) or span.start == len(space)
    gap = line_break(text) + space_before(text, span.start, " \t") if starts_a_line else ""
    return (";" * (not link.startswith("<")) + gap).join(map(linking, parts))


def index_of_parts(sheet: Sheet, parts: Sequence[str]) -> str:
    """A sheet to stand in the old one's place, for whatever still loads it."""
    paths = (posixpath.relpath(f"/{part}", f"/{posixpath.dirname(sheet.file)}") for part in parts)
    return "".join(f'@import "./{quote(path)}";{line_break(sheet.text)}' for path in paths)


def first_difference(before: Linked, after: Linked, old: str, parts: Sequence[str]) -> str | None:
    """A page that does not load the parts just where and how it loaded the sheet."""

    def outlines(linked: Linked, old_stands_for: Sequence[str]) -> dict[str, list[object]]:
        found: defaultdict[str, list[object]] = defaultdict(list)
        for page in (page for page in linked.pages if page.kind != "alone"):
            for load in page.cascade.loads:
                layer = [ANONYMOUS if name.startswith(ANONYMOUS) else name for name in load.layer]
                sheets = old_stands_for if load.sheet == old else [load.sheet]
                found[page.name] += [(sheet, load.at_rules, layer) for sheet in sheets]
            found[page.name].append(len(page.gaps))
        return found

    was, now = outlines(before, parts), outlines(after, ())
    return next((name for name in was if was[name] != now[name]), None)
