"""What differs between two revisions of a sheet, declaration by declaration."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from msgspec import Struct

from tiebreak.cascade.sheet import Block, Declaration, Keyframes, LayerMention, Place, Rule, Sheet

_T = TypeVar("_T")


class Written(Struct, frozen=True):
    holder: Rule | Keyframes
    declaration: Declaration
    frame: str = ""

    @property
    def setting(self) -> object:
        """Everything but the declaration itself."""
        holder = self.holder
        if isinstance(holder, Keyframes):
            return holder.name, holder.is_prefixed, holder.condition, holder.layer, self.frame
        return tuple([branch.selector for branch in holder.branches]), holder.condition, holder.layer


class Edit(Struct, frozen=True, eq=False):
    """A declaration that was added, removed, changed or moved."""

    old: Written | None
    new: Written | None
    place: Place  # in the new sheet: the line to blame, or the nearest to where it was

    @property
    def sides(self) -> list[Written]:
        return [side for side in (self.new, self.old) if side]


def shared_ends(old: Sequence[_T], new: Sequence[_T]) -> tuple[int, int]:
    """How many items two lists share at their start, and then at their end."""
    limit = min(len(old), len(new))
    head = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), limit)
    tail = next((at for at, (a, b) in enumerate(zip(old[::-1], new[::-1], strict=False)) if a != b), limit)
    return head, min(tail, limit - head)


def _differences(old: Sequence[_T], new: Sequence[_T]) -> Iterator[tuple[slice, slice]]:
    head, tail = shared_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield slice(head + old_start, head + old_end), slice(head + new_start, head + new_end)


def written(blocks: Sequence[Block]) -> list[Written]:
    """The declarations of these blocks, in source order."""
    found = []
    for block in blocks:
        own = [Written(rule, declaration) for rule in block.rules for declaration in rule.declarations]
        own += [Written(each, declaration, frame) for each in block.keyframes for frame, declaration in each.frames]
        found += sorted(own, key=lambda each: each.declaration.place.start)
    return found


def outline(sheet: Sheet) -> list[object]:
    """What a sheet does besides declaring: where this differs, the edits do not tell the whole story."""
    links = [link if isinstance(link, LayerMention) else (link.url, link.condition, link.layer) for link in sheet.links]
    others = [block.text.strip() for block in sheet.blocks if block.skipped]
    return [*links, *others, *((each.name, each.condition) for block in sheet.blocks for each in block.keyframes)]


def edits(old: Sheet, new: Sheet) -> list[Edit]:
    """Declarations that are in no edit are the same in both, and in the same order."""
    removed: list[tuple[Written, Place]] = []
    added: list[Written] = []
    stretch_of: dict[Written, int] = {}
    texts = ([block.text for block in sheet.blocks] for sheet in (old, new))
    for stretch, (old_blocks, new_blocks) in enumerate(_differences(*texts)):
        before, after = written(old.blocks[old_blocks]), written(new.blocks[new_blocks])
        keys = ([(each.setting, each.declaration.text) for each in side] for side in (before, after))
        for gone, came in _differences(*keys):
            removed += [(each, _vacancy(each, new, new_blocks)) for each in before[gone]]
            added += after[came]
        stretch_of.update(dict.fromkeys((*before, *after), stretch))

    found = []
    for key in (  # changed in place, then moved or given another selector, then renamed
        lambda each: (stretch_of[each], each.setting, each.declaration.name),
        lambda each: (each.setting, each.declaration.text),
        lambda each: (stretch_of[each], each.declaration.text),
        lambda each: (stretch_of[each], each.setting),
    ):
        waiting: dict[object, list[Written]] = {}
        for each in added:
            waiting.setdefault(key(each), []).append(each)
        unpaired = []
        for each, place in removed:
            if partners := waiting.get(key(each)):
                found.append(Edit(each, partners[0], _blamed(each, partners.pop(0))))
            else:
                unpaired.append((each, place))
        removed, added = unpaired, [each for partners in waiting.values() for each in partners]
    found += [Edit(each, None, place) for each, place in removed]
    return found + [Edit(None, each, each.declaration.place) for each in added]


def _blamed(old: Written, new: Written) -> Place:
    if isinstance(new.holder, Rule) and isinstance(old.holder, Rule):
        if [each.selector for each in new.holder.branches] != [each.selector for each in old.holder.branches]:
            return new.holder.selector_place
        if old.setting != new.setting and new.holder.at_rule_place:
            return new.holder.at_rule_place
    return new.declaration.place


def _vacancy(gone: Written, new: Sheet, stretch: slice) -> Place:
    """The selector of the rule that a declaration left, or the first line of whatever now stands there."""
    rules = (rule for block in new.blocks[stretch] for rule in block.rules)
    if rule := next((rule for rule in rules if Written(rule, gone.declaration).setting == gone.setting), None):
        return rule.selector_place
    block = new.blocks[min(stretch.start, len(new.blocks) - 1)]
    start = len(block.text) - len(block.text.lstrip())
    return Place(block.anchor, start, start + len(block.text[start : start + 200].partition("\n")[0].rstrip()))
