"""Everything that differs between two revisions of a page, each with the line to blame for it."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache

from msgspec import Struct

from tiebreak.capture.site import Scene
from tiebreak.cascade.edits import Edit, Written, edits, outline, written
from tiebreak.cascade.layers import Load
from tiebreak.cascade.sheet import Sheet
from tiebreak.cascade.text import Span, common_ends


class Suspect(Struct, frozen=True, eq=False):
    kind: str  # "declaration", "link", "sheet" or "markup"
    span: Span
    what: str
    sides: tuple[Written, ...] = ()  # the declarations that it brought, took or moved


def changed_line(file: str, old: str, new: str, offset: int = 0) -> Span:
    """The first line that differs, or the differing part of a very long one."""
    head = min(common_ends(old, new)[0], len(new))
    start = max(new.rfind("\n", 0, head) + 1, head - 200)
    line = new[start : head + 200].partition("\n")[0]
    first = offset + start + len(line) - len(line.lstrip())
    return Span(file, first, first + len(line.strip()))


def _describe(edit: Edit) -> str:
    if edit.old is None or edit.new is None:
        return f"{'added' if edit.new else 'deleted'} {edit.sides[0].declaration.text}"
    before, after = edit.old.declaration.text, edit.new.declaration.text
    if before != after:
        return f"changed {before} to {after}"
    return f"{'moved' if edit.old.setting == edit.new.setting else 'changed the selector or conditions of'} {after}"


def sheet_suspects(old: Sheet, new: Sheet) -> list[Suspect]:
    return [] if old.text == new.text else _edited_sheet_suspects(old, new)


@lru_cache(maxsize=32)
def _edited_sheet_suspects(old: Sheet, new: Sheet) -> list[Suspect]:
    found = [Suspect("declaration", edit.span, _describe(edit), tuple(edit.sides)) for edit in edits(old, new)]
    if outline(old) != outline(new):
        found.append(Suspect("sheet", changed_line(new.file, old.text, new.text, new.offset), "changed an at-rule"))
    return found


def _link_span(scene: Scene, load: Load) -> Span | None:
    site = scene.page.sites.get(load.route)
    return site if site is None or isinstance(site, Span) else scene.sheets[site.anchor.sheet].span(site)


def _link_suspects(old: Scene, new: Scene, fallback: Span) -> Iterator[Suspect]:
    before, after = old.page.cascade.loads, new.page.cascade.loads
    was, now = ([(load.sheet, load.condition, load.at_rules) for load in loads] for loads in (before, after))
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        for load in after[new_start:new_end] if kind != "equal" else ():
            what = f"{'moved' if load.sheet in old.sheets else 'added'} {load.sheet}"
            yield Suspect("link", _link_span(new, load) or fallback, what, tuple(written(new.sheets[load.sheet])))
        for load in before[old_start:old_end] if kind != "equal" else ():
            if load.sheet not in new.sheets:
                yield Suspect("link", fallback, f"removed {load.sheet}", tuple(written(old.sheets[load.sheet])))


def suspects(old: Scene, new: Scene, old_text: str, new_text: str) -> list[Suspect]:
    """The texts are those of the file that holds the page's links."""
    found = [
        each for key in new.sheets if key in old.sheets for each in sheet_suspects(old.sheets[key], new.sheets[key])
    ]
    line = changed_line(new.page.name, old_text, new_text)
    if old.page.cascade != new.page.cascade:
        importer = next((each.span for each in found if each.kind == "sheet" and old_text == new_text), line)
        found += _link_suspects(old, new, importer)
    if old_text != new_text or old.markup != new.markup:
        found.append(Suspect("markup", line, "changed the markup"))
    return found
