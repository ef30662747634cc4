"""The differences between two snapshots, grouped by the line that caused them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct, field

from tiebreak.capture.blame import Blame, Inquiry, Link
from tiebreak.capture.inventory import Variant
from tiebreak.capture.snapshot import Row, Snapshot, record
from tiebreak.capture.specimen import Specimen
from tiebreak.capture.suspects import Suspect, suspects
from tiebreak.capture.tab import Values
from tiebreak.capture.targets import Reading
from tiebreak.cascade.checks.order_sensitive import describe
from tiebreak.cascade.text import Span, counted, shorten

PRESENCE = "(element)"  # the property of a change in whether the element is there at all


class Change(Struct, frozen=True, gc=False):
    page: str
    element: str
    property: str
    variants: tuple[str, ...]
    before: str | None
    after: str | None
    link: Link


class Unmeasured(Struct, frozen=True):
    span: Span
    reason: str


class Cause:
    """One line, and all that it changed."""

    def __init__(self, suspect: Suspect | None) -> None:
        self.span = suspect.span if suspect else None
        self.what = suspect.what if suspect else "no edit was found for these"
        self.changes: list[Change] = []
        self.inquiries: dict[tuple[str, str], Inquiry] = {}
        self.variants: dict[str, Variant] = {}  # all that were measured

    @cached_property
    def leading(self) -> list[Change]:
        """The changes that are not ripples of others."""
        closest = min(max(change.link for change in self.changes), Link.TOKEN)
        found = [change for change in self.changes if change.link >= closest]
        return [change for change in found if not change.property.startswith("--")] or found

    def elements(self, changes: Sequence[Change] | None = None) -> list[tuple[str, str]]:
        return list(dict.fromkeys((change.page, change.element) for change in changes or self.changes))

    @cached_property
    def message(self) -> str:
        steps = Counter((change.property, change.before, change.after) for change in self.leading)
        by_values: defaultdict[tuple[str | None, str | None], list[str]] = defaultdict(list)
        for (name, before, after), _ in steps.most_common():
            if not any(name in names for names in by_values.values()):
                by_values[before, after].append(name)
        shown = [f"{_listed(names, 4)}: {_brief(old)} → {_brief(new)}" for (old, new), names in by_values.items()]
        own = self.elements(self.leading)
        where = _variants({name for change in self.leading for name in change.variants}, list(self.variants))
        names = _listed(list(dict.fromkeys(shorten(key, 50) for _, key in own)), 3)
        text = f"{'; '.join(shown[:3])}{'; …' * (len(shown) > 3)} on {counted(len(own), 'element')} ({names}){where}"
        inheriting = {(c.page, c.element) for c in self.changes if c.link == Link.INHERITED} - set(own)
        following = set(self.elements()) - set(own) - inheriting
        text += f"; {len(inheriting):,} more inherit{'s' * (len(inheriting) == 1)} it" * bool(inheriting)
        return text + f"; {len(following):,} more follow{'s' * (len(following) == 1)} from it" * bool(following)

    def markup(self, element: tuple[str, str]) -> Span | None:
        inquiry = self.inquiries[element]
        return None if inquiry.target.trees else inquiry.specimen.span

    def former_winner(self) -> tuple[Span, str] | None:
        """The declaration that used to give the first changed value, if it is another one that still stands."""
        change = self.leading[0]
        inquiry, variant = self.inquiries[change.page, change.element], self.variants[change.variants[0]]
        old, new = inquiry.blame.old, inquiry.blame.new
        winner = Specimen(old, inquiry.target, inquiry.before).winner(change.property, variant)
        if winner is None or winner.rule is None:
            return None
        for rule, _ in new.planner.dependence.rules_reaching(inquiry.before.names):
            is_same_rule = (
                rule.place.anchor.sheet == winner.rule.place.anchor.sheet and rule.at_rules == winner.rule.at_rules
            )
            if is_same_rule and [b.selector for b in rule.branches] == [b.selector for b in winner.rule.branches]:
                for declaration in (each for each in rule.declarations if each.text == winner.declaration.text):
                    span = new.scene.sheets[rule.place.anchor.sheet].span(declaration.place)
                    return (span, f"{describe(winner)} used to win") if span != self.span else None
        return None


class Drift(Struct):
    causes: dict[Span | None, Cause] = field(default_factory=dict)
    unmeasured: list[Unmeasured] = field(default_factory=list)
    compared: int = 0  # elements, counted once whatever the variants

    @property
    def elements(self) -> set[tuple[str, str]]:
        return {element for cause in self.causes.values() for element in cause.elements()}


def _listed(names: Sequence[str], limit: int) -> str:
    return ", ".join(names[:limit]) + f" and {len(names) - limit:,} more" * (len(names) > limit)


def _brief(value: str | None) -> str:
    def as_hex(match: re.Match[str]) -> str:
        digits = "".join(f"{int(channel):02x}" for channel in match.groups())
        return "#" + (digits[::2] if digits[::2] == digits[1::2] else digits)

    return shorten(re.sub(r"\brgb\((\d+), (\d+), (\d+)\)", as_hex, value or "")) or "(none)"


def _variants(changed: set[str], every: list[str]) -> str:
    """Names a set of variants by the words that pick it out, as "phone" does in "phone-dark"."""
    if changed == set(every):
        return ""
    words = [word for word in min(changed).split("-") if all(word in name.split("-") for name in changed)]
    if words and changed == {name for name in every if set(words) <= set(name.split("-"))}:
        return f", {'-'.join(words)} only"
    if len(changed) < 3:
        return f", {' and '.join(name for name in every if name in changed)} only"
    return f", in {len(changed)} of {len(every)} variants"


def _differences(reading: Reading, old: Values | None, new: Values | None) -> list[tuple[str, str | None, str | None]]:
    if old is None or new is None:
        return [(PRESENCE, None if old is None else "present", None if new is None else "present")]
    names = reading.resolved + reading.computed
    if len(old) == len(new) == len(names):
        return [each for each in zip(names, old, new, strict=True) if each[1] != each[2]]
    before, after = record(reading, old), record(reading, new)
    return [(name, before.get(name), after.get(name)) for name in before | after if before.get(name) != after.get(name)]


def _changed(reading: Reading, old: Row, new: Row) -> Iterator[tuple[tuple[str, str | None, str | None], list[int]]]:
    seen: dict[tuple[int, int], list[tuple[str, str | None, str | None]]] = {}
    variants: defaultdict[tuple[str, str | None, str | None], list[int]] = defaultdict(list)
    for variant, (before, after) in enumerate(zip(old, new, strict=True)):
        if (key := (id(before), id(after))) not in seen:
            seen[key] = _differences(reading, before, after) if before != after else []
        for difference in seen[key]:
            variants[difference].append(variant)
    return iter(variants.items())


def add_changes(drift: Drift, old: Snapshot, new: Snapshot) -> None:
    """Both are captures of the same batches, though a page may be missing from the old one."""
    absent: Row = (None,) * len(new.variants)
    for name, after in new.shots.items():
        if (before := old.shots.get(name)) is None:
            continue
        drift.compared += len(after.rows)
        blame = None
        for index, target in enumerate(after.batch.targets):
            rows = before.rows.get(target.key, absent), after.rows.get(target.key, absent)
            if rows[0] == rows[1]:
                continue
            texts = (snapshot.site.sources.text(after.scene.page.name) for snapshot in (old, new))
            blame = blame or Blame(before, after, suspects(before.scene, after.scene, *texts))
            inquiry = Inquiry(blame, target, before.planner.survey.targets[index], after.planner.survey.targets[index])
            for (property_, was, now), variants in _changed(after.batch.readings[target.reading], *rows):
                suspect, link = inquiry.cause(property_, new.variants[variants[0]])
                if (span := suspect.span if suspect else None) not in drift.causes:
                    drift.causes[span] = Cause(suspect)
                cause, page = drift.causes[span], name
                names = tuple([new.variants[variant].name for variant in variants])
                cause.changes.append(Change(page, target.key, property_, names, was, now, link))
                if (page, target.key) not in cause.inquiries:
                    cause.inquiries[page, target.key] = inquiry
                    cause.variants.update((variant.name, variant) for variant in new.variants)
