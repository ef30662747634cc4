"""Finds the tag that a report's block is written as. Where two fit equally well, it finds neither."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from urllib.parse import urlsplit

from msgspec import Struct

from tiebreak.cascade.resolver import PAGE_SUFFIXES, SCRIPT_SUFFIXES
from tiebreak.cascade.sources import Sources
from tiebreak.cascade.tags import STRING, Attribute, Tag, scan_tags
from tiebreak.cascade.text import Span

_IDENTITIES = (
    "id",
    "data-testid",
    "data-view",
    "data-block",
    "data-component",
    "data-card-id",
    "data-pane",
    "data-role",
)
_SILVERY_SEGMENT = re.compile(r"[\w-]*(?:#(.+)|\[([\w-]+)=(.*)\])|text|box", re.S)
_WEB_COMPOUND = re.compile(r"([\w-]*)((?:[#.](?:\\.|\[[^\]]*\]|[^#.\s])+)*)")
_HOLE = re.compile(r"\$\{[^}]*\}|\{\{.*?\}\}|\{%.*?%\}|<[%?].*?[%?]>|\{[^}]*\}")
_IS_TEST = re.compile(r"[._](test|spec)\.|(^|/)(tests?|__tests__)/")
EXACT, BUILT = 3, 2  # how well a value fits: as written, or through a template


class Step(Struct, frozen=True):
    """One segment of a block's path."""

    tag: str = ""
    attributes: tuple[str, ...] = ()  # any of which holds the value
    value: str = ""
    classes: frozenset[str] = frozenset()
    position: int = 0  # among its siblings, from 1


def steps(block: str, is_web: bool) -> list[Step]:
    """From the root. Silvery's anonymous leaf is left out, which puts it on its nearest named ancestor."""
    if is_web:
        found = []
        for compound in re.findall(r"(?:\\.|\[[^\]]*\]|[^\s>])+", block):
            nth = re.search(r":nth-child\((\d{1,6})\)", compound)
            parts = _WEB_COMPOUND.match(compound.replace(nth[0], "") if nth else compound)
            names = re.findall(r"([#.])((?:\\.|\[[^\]]*\]|[^#.\s])+)", parts[2]) if parts else []
            identifier = next((name.replace("\\", "") for sign, name in names if sign == "#"), "")
            classes = frozenset(name.replace("\\", "") for sign, name in names if sign == ".")
            found.append(
                Step(parts[1].lower() if parts else "", ("id",), identifier, classes, int(nth[1]) if nth else 0)
            )
        return found
    segments: list[str] = []
    for piece in block.split(" > "):  # a value may hold the separator too
        is_whole = not segments or segments[-1].count("[") <= segments[-1].count("]")
        if not segments or (is_whole and re.match(r"[\w-]*[#\[]|(text|box)\Z", piece)):
            segments.append(piece)
        else:
            segments[-1] += f" > {piece}"
    matches = ((segment, _SILVERY_SEGMENT.fullmatch(segment)) for segment in segments)
    return [
        Step("", (match[2],), match[3])
        if match and match[2]
        else Step("", _IDENTITIES[:2], match[1] if match else segment)
        for segment, match in matches
        if segment not in ("text", "box")
    ]


def _attribute(tag: Tag, name: str) -> tuple[Attribute, bool] | None:
    """An attribute, and whether its value is an expression."""
    for written in (name, f":{name}", f"v-bind:{name}", *(["className"] if name == "class" else [])):
        if attribute := tag.attributes.get(written):
            return attribute, ":" in written or attribute.text.startswith("{")
    return None


@lru_cache(maxsize=16384)
def _patterns(text: str, is_expression: bool) -> list[tuple[re.Pattern[str], int]]:
    """What an attribute's value can be."""
    inner = text[1:-1] if text[:1] in "\"'{" else text
    templates = [inner]
    if is_expression:
        joined = re.sub(r"""["']\s*\+\s*[\w$.\[\]()]+\s*(\+\s*["']|\Z)""", lambda m: "{}" + "`" * (not m[1]), inner)
        templates = [each[1:-1] for each in re.findall(STRING, re.sub(r"""\A\s*["'](?=[^"']*`\Z)""", "`", joined))]
    literals = [_HOLE.split(template) for template in templates]
    return [
        (re.compile(".*".join(map(re.escape, each)), re.S), BUILT if each[1:] else EXACT)
        for each in literals
        if any(each)
    ]


def _classes(tag: Tag) -> set[str]:
    found = _attribute(tag, "class")
    return set(re.findall(r"[^\s\"'`{}]+", found[0].text)) if found else set()


def _fit(tag: Tag, step: Step) -> tuple[int, Attribute | None]:
    """How well a tag fits a step, 0 if it cannot be it, and the attribute that shows it."""
    is_element = tag.name.islower() or tag.name.isupper()
    if step.tag and is_element and tag.name.lower() != step.tag:
        return 0, None
    if step.value:
        for name in step.attributes:
            if found := _attribute(tag, name):
                if fits := [
                    score for pattern, score in _patterns(found[0].text, found[1]) if pattern.fullmatch(step.value)
                ]:
                    return 10 * max(fits), found[0]
        return 0, None
    if step.classes:
        shared, found = len(step.classes & _classes(tag)), _attribute(tag, "class")
        return (2 * shared, found[0]) if shared and found else (0, None)
    return int(is_element and bool(step.tag)), None


@lru_cache(maxsize=4096)
def _tags(text: str) -> list[Tag]:
    return scan_tags(
        re.sub(r"<!--.*?-->|\{/\*.*?\*/\}|^[ \t]*//[^\n]*", lambda m: " " * len(m[0]), text, flags=re.S | re.M)
    )


class Locator:
    def __init__(self, sources: Sources, paths: Iterable[str]) -> None:
        self.sources = sources
        self.paths = [path for path in paths if path.lower().endswith(PAGE_SUFFIXES + SCRIPT_SUFFIXES)]
        self._found: dict[tuple[str, bool, str], list[Span]] = {}

    @cached_property
    def _uses(self) -> dict[str, list[tuple[str, Tag]]]:
        """Where each component is used."""
        uses: defaultdict[str, list[tuple[str, Tag]]] = defaultdict(list)
        for path in self.paths:
            for tag in _tags(self.sources.text(path)):
                uses[tag.name.replace("-", "").lower()] += [(path, tag)] * (not tag.name.islower() or "-" in tag.name)
        return uses

    def _support(self, path: str, tag: Tag, above: list[Step], is_web: bool, depth: int = 0) -> int:
        """How well a tag's ancestors, through the components that hold it, agree with the path above it."""
        text, score = self.sources.text(path), 0
        while tag.parent >= 0 and above:
            tag = _tags(text)[tag.parent]
            at = next((at for at in reversed(range(len(above))) if _fit(tag, above[at])[0]), None)
            if at is not None:
                score, above = score + 2 + (at == len(above) - 1), above[:at]
            elif any(_attribute(tag, name) for name in (_IDENTITIES[:1] if is_web else _IDENTITIES)):
                score -= 3  # the path would have named this ancestor
        if not above or depth > 4:
            return score
        defined = re.findall(r"\b(?:function|const|class)\s+([A-Z][a-z]\w*)", text[: tag.start])
        name = (defined[-1] if defined else posixpath.basename(path).partition(".")[0]).replace("-", "").lower()
        uses = self._uses.get(name, [])[:20]
        return score + max((self._support(*use, above, is_web, depth + 1) for use in uses), default=0)

    def candidates(self, block: str, is_web: bool, url: str = "") -> list[Span]:
        """The best fits. More than one means that the report cannot tell them apart."""
        if (block, is_web, url) not in self._found:
            path = steps(block, is_web)
            ranked = list(self._ranked(path, is_web, url)) if path else []
            best = max((merit for merit, _ in ranked), default=None)
            self._found[block, is_web, url] = [span for merit, span in ranked if merit == best]
        return self._found[block, is_web, url]

    def _ranked(self, path: list[Step], is_web: bool, url: str) -> Iterable[tuple[tuple[int, ...], Span]]:
        *above, last = path
        page = urlsplit(url).path if url else ""
        page += "index.html" * page.endswith("/")
        clues = [last.value[:2], last.value[-2:]] if last.value else list(last.classes) or [""]
        fits = [
            (file, tag, *fit)
            for file in self.paths
            if any(clue in self.sources.text(file) for clue in clues)
            for tag in _tags(self.sources.text(file))
            if (fit := _fit(tag, last))[0]
        ]
        for file, tag, score, attribute in fits:
            support = self._support(file, tag, above, is_web) if len(fits) > 1 or score == 1 else 0
            if score > 1 or support > 0 or last.tag in ("html", "body"):  # a tag name alone shows nothing
                siblings = (
                    [each for each in _tags(self.sources.text(file)) if each.parent == tag.parent]
                    if last.position
                    else []
                )
                is_nth = siblings[last.position - 1 : last.position] == [tag]
                is_page = bool(page) and f"/{file}".endswith((page, f"{page}.html"))
                start, end = (
                    (attribute.start, attribute.end) if attribute else (tag.start, tag.start + len(tag.name) + 1)
                )
                yield (not _IS_TEST.search(file), is_page, support, score, is_nth), Span(file, start, end)


def project_path(sources: Sources, foreign: str) -> str | None:
    """The project's file that a path from another machine means: the longest ending of it that is here."""
    names = [
        name for name in foreign.removeprefix("file://").replace("\\", "/").split("/") if name not in ("", ".", "..")
    ]
    endings = ["/".join(names[start:]) for start in range(len(names))]
    found = next((ending for ending in endings if sources.files.exists(ending)), None)
    return found or next(
        filter(None, (sources.resolver.url(f"/{ending}", "") for ending in endings[:-1] or endings)), None
    )
