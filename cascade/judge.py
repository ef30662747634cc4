"""Runs the cascade for one selector, or for one group of elements, and keeps what the checks need."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from tiebreak.cascade.checks.dead_declaration import Defeat, defeats
from tiebreak.cascade.checks.order_sensitive import Tie, ties
from tiebreak.cascade.index import Index, sheets_of
from tiebreak.cascade.layers import Cascade
from tiebreak.cascade.limits import MAX_CONDITIONS, rivals_within_limits
from tiebreak.cascade.precedence import Candidate, Contender, contests
from tiebreak.cascade.properties import Flow, targets
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.sheet import Declaration, Rule
from tiebreak.cascade.subjects import Subject
from tiebreak.cascade.syntax import parse_declarations


class Verdict(Struct, frozen=True):
    ties: list[Tie]
    defeated: dict[Declaration, tuple[Rule, list[Defeat]]]  # those that never win through this selector
    crowded: set[Declaration]  # for each contest that is past the limits, the strongest that was left out


Precedents = dict[object, Verdict]  # within one revision: different elements share most of their disputes


def _cut_to_limits(ranked: dict[str, list[Contender]], crowded: set[Declaration]) -> set[Declaration]:
    """Returns all that it leaves out."""
    left_out = set()
    for contenders in (each for each in ranked.values() if len(each) > MAX_CONDITIONS):
        kept = rivals_within_limits([each.condition for each in contenders])
        rest = [each.declaration for each in contenders[kept:] if each.candidate]
        crowded.update(rest[:1])
        left_out.update(rest)
        del contenders[kept:]
    return left_out


def _disputes(
    index: Index, candidates: list[Candidate], flow: Flow, among: frozenset[str] | None
) -> dict[frozenset[Candidate], list[str]]:
    """The longhands that two rules of equal weight both name, by all the rules that do. Only there can order decide."""
    contested: set[str] = set()
    seen: dict[object, frozenset[str]] = {}
    footprints = [index.footprint(candidate.rule, flow)[0] for candidate in candidates]
    footprints = footprints if among is None else [each & among for each in footprints]
    for candidate, named in zip(candidates, footprints, strict=True):
        weight = index.is_layered or candidate.match.selector.specificity
        if weight in seen:
            contested |= seen[weight] & named
            named |= seen[weight]
        seen[weight] = named
    naming: defaultdict[str, list[Candidate]] = defaultdict(list)
    for candidate, named in zip(candidates, footprints, strict=True) if contested else ():
        for longhand in contested & named:
            naming[longhand].append(candidate)
    disputes: defaultdict[frozenset[Candidate], list[str]] = defaultdict(list)
    for longhand, rivals in naming.items():
        disputes[frozenset(rivals)].append(longhand)
    return disputes


def judge_elements(
    index: Index, subject: Subject, element: int, precedents: Precedents, among: frozenset[str] | None = None
) -> Verdict:
    """On all longhands, or on these."""
    boxes: defaultdict[str, list[Candidate]] = defaultdict(list)
    loaded, flow = index.sheets_loaded_by(subject.cascades), subject.flow
    for candidate in index.candidates(subject.matches):
        if candidate.rule.place.anchor.sheet in loaded:
            boxes[candidate.match.selector.pseudo_element].append(candidate)
    found: list[Tie] = []
    crowded: set[Declaration] = set()
    for box, candidates in boxes.items():
        for rivals, longhands in _disputes(index, candidates, flow, among).items():
            key = rivals, frozenset(longhands), subject.cascades, flow, "" if box else subject.style
            if key not in precedents:
                precedents[key] = _judge_dispute(index, *key)
            found += [replace(tie, element=element) for tie in precedents[key].ties]
            crowded |= precedents[key].crowded
    return Verdict(found, {}, crowded)


def _judge_dispute(
    index: Index,
    rivals: frozenset[Candidate],
    longhands: frozenset[str],
    among: frozenset[Cascade],
    flow: Flow,
    style: str,
) -> Verdict:
    verdict = Verdict([], {}, set())
    for ordering in index.orderings(sheets_of(rivals), among):
        ranked = contests(rivals, longhands, ordering, index.sheets, flow, parse_declarations(style) if style else ())
        _cut_to_limits(ranked, verdict.crowded)
        for longhand, contenders in ranked.items():
            verdict.ties.extend(ties(longhand, contenders, ordering, None, None))
    return verdict


def judge_selector(index: Index, selector: Selector, flow: Flow) -> Verdict:
    """`flow` is that of all the project's elements, or unknown."""
    own = [rule for rule, _ in index.rules[selector]]
    named: frozenset[str] = frozenset()
    longhands: set[str] = set()
    for rule in own:
        once, twice = index.footprint(rule, flow)
        longhands |= twice | (named & once)
        named |= once
    candidates = index.candidates_for(selector, named, flow, with_weaker=False)
    for candidate in candidates[len(own) :]:
        longhands |= named & index.footprint(candidate.rule, flow)[0]
    if not longhands:
        return Verdict([], {}, set())

    found: list[Tie] = []
    crowded: set[Declaration] = set()
    beaten: defaultdict[Declaration, list[Defeat]] = defaultdict(list)
    alive: set[Declaration] = set()
    for ordering in index.orderings(sheets_of(candidates)):
        ranked = contests(candidates, longhands, ordering, index.sheets, flow)
        alive |= _cut_to_limits(ranked, crowded)
        for longhand, contenders in ranked.items():
            found += ties(longhand, contenders, ordering, None, selector)
            for at, contender in enumerate(contenders):
                declaration = contender.declaration
                if contender.candidate and contender.candidate.match.selector == selector and declaration not in alive:
                    # A page may yet be turned right to left, so only the same spelling of a side kills.
                    spelling = targets(declaration.name, flow)[longhand]
                    same = [
                        each for each in contenders[:at] if targets(each.declaration.name, flow)[longhand] == spelling
                    ]
                    killers = defeats([*same, contender], len(same), ordering) if same else None
                    beaten[declaration] += killers or ()
                    alive.update(() if killers else (declaration,))
    defeated = {
        declaration: (rule, beaten[declaration])
        for rule in own
        for declaration in rule.declarations
        if declaration in beaten and declaration not in alive and targets(declaration.name, flow).keys() <= longhands
    }
    return Verdict(found, defeated, crowded)
