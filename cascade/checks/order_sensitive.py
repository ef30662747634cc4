"""order-sensitive: on one element, two declarations give one longhand different values, and only order decides."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tiebreak.cascade.checks.draft import MAX_RELATED, Draft, Project, Rival
from tiebreak.cascade.layers import Ordering
from tiebreak.cascade.logic import ALWAYS, Condition, all_of, both, example, negate, tests
from tiebreak.cascade.precedence import STEPS, Contender, decided_by
from tiebreak.cascade.properties import is_color
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.sheet import ANONYMOUS, Declaration, LayerPath
from tiebreak.cascade.states import VISITED
from tiebreak.cascade.text import shorten

CODE = "order-sensitive"


class Tie(Struct, frozen=True, gc=False):
    longhand: str
    winner: Contender
    loser: Contender
    situation: Condition  # in which it shows
    element: int | None  # None where the selectors themselves are the evidence
    ordering: Ordering

    @property
    def is_intended(self) -> bool:
        return self.winner.declaration.intended or self.loser.declaration.intended


def ties(
    longhand: str, contenders: Sequence[Contender], ordering: Ordering, element: int | None, selector: Selector | None
) -> Iterator[Tie]:
    """The ties that nothing stronger hides. With no element, one of the pair must be written for `selector`."""
    tied_steps = STEPS.index("layer" if ordering.mentions else "order")  # order may also rank layers
    unhidden = ordering.condition
    if not is_color(longhand) and any(VISITED in tests(each.condition) for each in contenders):
        unhidden = both(unhidden, negate(VISITED))  # browsers apply only the colours of :visited
    for at, winner in enumerate(contenders):
        wins = both(unhidden, winner.condition)
        if wins is not ALWAYS and example(wins) is None:
            continue
        passed: list[Contender] = []
        for loser in contenders[at + 1 :]:
            if loser.rank[:tied_steps] != winner.rank[:tied_steps]:
                break
            if winner.value != loser.value and _are_rivals(winner, loser, selector, ordering):
                # After a swap the loser must still get past its own rule's later lines, and its betters in its layer.
                betters = [
                    each.condition for each in passed if each.rule is loser.rule or _outranks(each, loser, winner)
                ]
                situation = all_of((wins, loser.condition, *map(negate, betters)))
                is_seen = situation is ALWAYS or _can_be_seen(situation)
                if is_seen and winner.declaration.is_surely_valid and loser.declaration.is_surely_valid:
                    yield Tie(longhand, winner, loser, situation, element, ordering)
            passed.append(loser)
        if winner.condition is ALWAYS:
            return
        unhidden = both(unhidden, negate(winner.condition))


def _can_be_seen(situation: Condition) -> bool:
    """That scripts toggle two classes is no evidence that they are ever on together."""
    values = example(situation)
    return values is not None and sum(name[0] == "." and bool(value) for name, value in values.items()) < 2


def _are_rivals(winner: Contender, loser: Contender, selector: Selector | None, ordering: Ordering) -> bool:
    if not winner.candidate or not loser.candidate or winner.rule is loser.rule:
        return False
    is_evident = selector is None or selector in (winner.candidate.match.selector, loser.candidate.match.selector)
    return is_evident and decided_by(winner, loser, ordering) == "order"


def _outranks(other: Contender, loser: Contender, winner: Contender) -> bool:
    return loser.layer != winner.layer and other.layer == loser.layer


def shown_value(contender: Contender, longhand: str) -> str:
    if contender.declaration.name == longhand or ": " in contender.value or "var(" in contender.value:
        return shorten(contender.declaration.value)
    return shorten(re.sub(r"(#[\da-f]{6})ff\b", r"\1", contender.value))


def describe(contender: Contender) -> str:
    around = "".join(f" in {shorten(at_rule)}" for at_rule in reversed(contender.at_rules))
    return f"{shorten(contender.selector_text)} {{ {shorten(contender.declaration.text)} }}{around}"


def identity(*contenders: Contender) -> str:
    """Names a pair by selectors, properties and conditions, and not by lines or values."""
    return " < ".join(
        f"{' '.join((*each.at_rules, each.selector_text))} {{{each.declaration.name}}}" for each in contenders
    )


def _sheet_name(key: str, other: str) -> str:
    file, inline, _ = key.partition("#")
    is_ambiguous = posixpath.basename(file) == posixpath.basename(other.partition("#")[0])
    name = file if is_ambiguous else posixpath.basename(file)
    return f"a <style> in {name}" if inline else name


def later_sheet(winner: str, loser: str) -> str:
    return f"{_sheet_name(winner, loser)} loads after {_sheet_name(loser, winner)}"


def layer_name(layer: LayerPath) -> str:
    return ".".join("(anonymous)" if name.startswith(ANONYMOUS) else name for name in layer)


def reason(winner: Contender, loser: Contender) -> str:
    """Why the winner of a tie wins."""
    if winner.layer != loser.layer:
        when = "before" if winner.declaration.important else "after"
        return f"layer {layer_name(winner.layer)} is first named {when} layer {layer_name(loser.layer)}"
    sheets = winner.declaration.place.anchor.sheet, loser.declaration.place.anchor.sheet
    if sheets[0] != sheets[1]:
        return later_sheet(*sheets)
    if winner.selector_text == loser.selector_text:
        return f"{shorten(winner.selector_text)} sets it again further down"
    return f"{shorten(winner.selector_text)} comes after {shorten(loser.selector_text)}"


def _other(declaration: Declaration, tie: Tie) -> Contender:
    return tie.winner if tie.loser.declaration is declaration else tie.loser


def by_rival(declaration: Declaration, found: Sequence[Tie], project: Project) -> list[Tie]:
    """The best evidence against each rival, those in other sheets first."""

    def merit(tie: Tie) -> tuple[object, ...]:
        other = _other(declaration, tie).declaration.place
        is_near = other.anchor.sheet == declaration.place.anchor.sheet
        texts = tie.winner.selector_text, tie.loser.selector_text, tie.winner.at_rules, tie.loser.at_rules
        is_loser = tie.loser.declaration is declaration
        return is_near, tie.element is None, project.span(other), tie.element or 0, tie.longhand, texts, is_loser

    best: dict[Declaration, Tie] = {}
    for tie in sorted(found, key=merit) if len(found) > 1 else found:
        best.setdefault(_other(declaration, tie).declaration, tie)
    return list(best.values())


def rival(declaration: Declaration, tie: Tie) -> Rival:
    other = _other(declaration, tie)
    return Rival(
        other.declaration.place, f"{describe(other)} {'wins' if other is tie.winner else 'loses'} by order", "order"
    )


def report(declaration: Declaration, found: Sequence[Tie], project: Project) -> Draft:
    best = by_rival(declaration, found, project)
    tie = best[0]
    assert tie.winner.candidate and tie.loser.candidate
    rivals = [rival(declaration, each) for each in best[:MAX_RELATED]]
    if tie.element is None:
        narrowest = max(tie.loser.selector_text, tie.winner.selector_text, key=len)
        subject = f"every {shorten(narrowest)}"
    else:
        subject, span = project.element(tie.element)
        rivals.append(Rival(span, "both match this element"))
        box = tie.winner.candidate.match.selector.pseudo_element
        subject = f"{box} of {subject}" if box else subject
    conditions = [
        each for each in dict.fromkeys(tie.winner.at_rules + tie.loser.at_rules) if not each.startswith("@layer")
    ]
    states = sorted(name for name, value in (example(tie.situation) or {}).items() if name[0] in ":." and value)
    when = f", with {' and '.join(map(shorten, conditions + states))}," if conditions + states else ""
    # Which longhands differ is not known for a shorthand that cannot be taken apart.
    is_whole = any(each.value.startswith(f"{each.declaration.name}: ") for each in (tie.winner, tie.loser))
    name = tie.winner.declaration.name if is_whole else tie.longhand
    value = shown_value(tie.winner, name)
    message = f"{name} on {subject}{when} is {value} only because {reason(tie.winner, tie.loser)}"
    is_near = tie.winner.declaration.place.anchor.sheet == tie.loser.declaration.place.anchor.sheet
    identities = tuple(identity(each.loser, each.winner) for each in best)
    return Draft(CODE, "hint" if is_near else "warning", message, declaration.place, tuple(rivals), identities)
