"""What differs between two revisions of a sheet, declaration by declaration."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import compress, count
from operator import ne
from typing import TypeVar

from msgspec import Struct

from tiebreak.cascade.sheet import Block, Declaration, Keyframes, LayerMention, Place, Rule, Sheet
from tiebreak.cascade.text import Span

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
    span: Span  # in the new sheet: the line to blame, or the nearest to where it was

    @property
    def sides(self) -> list[Written]:
        return [side for side in (self.new, self.old) if side]


def shared_ends(old: Sequence[_T], new: Sequence[_T]) -> tuple[int, int]:
    """How many items two lists share at their start, and then at their end."""
    limit = min(len(old), len(new))
    head = next(compress(count(), map(ne, old, new)), limit)
    tail = next(compress(count(), map(ne, reversed(old), reversed(new))), limit)
    return head, min(tail, limit - head)


def _differences(old: Sequence[_T], new: Sequence[_T]) -> Iterator[tuple[slice, slice]]:
    head, tail = shared_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield slice(head + old_start, head + old_end), slice(head + new_start, head + new_end)


def is_same_group(old: Sheet, was: int, new: Sheet, now: int) -> bool:
    """Whether two blocks hold nothing but other blocks, under one prelude."""
    is_bare = not any(rule.declarations for rule in old.blocks[was].rules + new.blocks[now].rules)
    return is_bare and old.holds_any(was) and new.holds_any(now) and old.opening(was) == new.opening(now)


def unshared(old: Sheet, before: list[int], new: Sheet, after: list[int]) -> tuple[int, list[int], list[int]]:
    """How many blocks two lists share at their start, and each without what they share at either end."""
    start = 0
    # Most are the very same objects, which is quicker to see than that their texts are equal.
    for was, now in ((old.blocks.__getitem__, new.blocks.__getitem__), (old.text_of, new.text_of)):
        head, tail = shared_ends([*map(was, before)], [*map(now, after)])
        start, before, after = start + head, before[head : len(before) - tail], after[head : len(after) - tail]
    return start, before, after


def _stretches(old: Sheet, new: Sheet, was: int = -1, now: int = -1) -> Iterator[tuple[list[int], list[int], Span]]:
    """Each run of blocks that differs, as it was and is, and the first line of what now stands there."""
    children = new.children(now)
    skipped, before, after = unshared(old, old.children(was), new, children)
    for gone, came in _differences([*map(old.text_of, before)], [*map(new.text_of, after)]):
        pairs = list(zip(before[gone], after[came], strict=False))
        if len(before[gone]) == len(after[came]) and all(is_same_group(old, a, new, b) for a, b in pairs):
            yield from (each for pair in pairs for each in _stretches(old, new, *pair))
        elif skipped + came.start == len(children) and now >= 0:  # only the holder's closing brace
            yield before[gone], [], _first_line(new, new.end(children[-1]), new.end(now))
        else:
            standing = children[min(skipped + came.start, len(children) - 1)]
            yield before[gone], after[came], _first_line(new, new.starts[standing], new.end(standing))


def _first_line(sheet: Sheet, start: int, end: int) -> Span:
    text = sheet.text[start:end].lstrip()
    start = sheet.offset + end - len(text)
    return Span(sheet.file, start, start + len(text[:200].partition("\n")[0].rstrip()))


def _blocks(sheet: Sheet, numbers: list[int]) -> list[Block]:
    return sheet.blocks[numbers[0] : sheet.after(numbers[-1])] if numbers else []


def written(sheet: Sheet, blocks: Sequence[Block] | None = None) -> list[Written]:
    """The declarations of a sheet, or of some of its blocks, in source order."""
    found = []
    for block in sheet.blocks if blocks is None else blocks:
        found += [Written(rule, declaration) for rule in block.rules for declaration in rule.declarations]
        found += [Written(each, declaration, frame) for each in block.keyframes for frame, declaration in each.frames]
    return sorted(found, key=lambda each: sheet.offset_of(each.declaration.place))


def outline(sheet: Sheet) -> list[object]:
    """What a sheet does besides declaring: where this differs, the edits do not tell the whole story."""
    links = [link if isinstance(link, LayerMention) else (link.url, link.condition, link.layer) for link in sheet.links]
    others = [
        (sheet.text_of(number).strip(), block.around.at_rules, block.around.context)
        for number, block in enumerate(sheet.blocks)
        if block.skipped is not None
    ]
    return [*links, *others, *((each.name, each.condition) for block in sheet.blocks for each in block.keyframes)]


def edits(old: Sheet, new: Sheet) -> list[Edit]:
    """Declarations that are in no edit are the same in both, and in the same order."""
    removed: list[tuple[Written, Span]] = []
    added: list[Written] = []
    stretch_of: dict[Written, int] = {}
    for stretch, (was, now, standing) in enumerate(_stretches(old, new)):
        new_blocks = _blocks(new, now)
        before, after = written(old, _blocks(old, was)), written(new, new_blocks)
        keys = ([(each.setting, each.declaration.text) for each in side] for side in (before, after))
        for gone, came in _differences(*keys):
            removed += [(each, _vacancy(each, new, new_blocks) or standing) for each in before[gone]]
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
        for each, span in removed:
            if partners := waiting.get(key(each)):
                found.append(Edit(each, partners[0], new.span(_blamed(each, partners.pop(0)))))
            else:
                unpaired.append((each, span))
        removed, added = unpaired, [each for partners in waiting.values() for each in partners]
    found += [Edit(each, None, span) for each, span in removed]
    return found + [Edit(None, each, new.span(each.declaration.place)) for each in added]


def _blamed(old: Written, new: Written) -> Place:
    if isinstance(new.holder, Rule) and isinstance(old.holder, Rule):
        if [each.selector for each in new.holder.branches] != [each.selector for each in old.holder.branches]:
            return new.holder.selector_place
        if old.setting != new.setting and new.holder.at_rule_place:
            return new.holder.at_rule_place
    return new.declaration.place


def _vacancy(gone: Written, new: Sheet, blocks: list[Block]) -> Span | None:
    """The selector of the rule that a declaration left, if that is still there."""
    rules = (rule for block in blocks for rule in block.rules)
    rule = next((rule for rule in rules if Written(rule, gone.declaration).setting == gone.setting), None)
    return new.span(rule.selector_place) if rule else None
