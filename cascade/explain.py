"""What is written at a position, and who competes with it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.checks.order_sensitive import describe
from tiebreak.cascade.index import sheets_of
from tiebreak.cascade.layers import Cascade
from tiebreak.cascade.logic import ALWAYS, both, example, implies
from tiebreak.cascade.precedence import Candidate, Contender, contests, decided_by
from tiebreak.cascade.properties import Flow, targets
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.sheet import Branch, Declaration, Place, Rule
from tiebreak.cascade.syntax import parse_declarations
from tiebreak.cascade.text import Span, shorten

MAX_CONTESTS = 4
_MAX_SUBJECTS = 40
_Setting = tuple[str, list[Candidate], Flow, str, frozenset[Cascade] | None]  # its name, rules, flow, style and pages


class Competitor(Struct, frozen=True):
    text: str
    span: Span | None  # none for a style attribute
    is_asked: bool  # the declaration that was asked about
    outcome: str  # "wins", "wins when its conditions hold", "wins if its value is valid", "wins otherwise" or "loses"
    decided_by: str  # against the strongest, or for that one against the next

    @property
    def verdict(self) -> str:
        if not self.decided_by:
            return "has no competitor"
        return self.outcome if self.outcome == "wins otherwise" else f"{self.outcome}, by {self.decided_by}"


class Contest(Struct, frozen=True):
    longhands: list[str]
    subject: str
    competitors: tuple[Competitor, ...]  # the strongest first

    @property
    def heading(self) -> str:
        more = f" and {len(self.longhands) - 4} more" * (len(self.longhands) > 4)
        return f"{', '.join(self.longhands[:4])}{more} on {self.subject}"


def _rules_near(analysis: Analysis, span: Span) -> Iterator[Rule]:
    sheets = analysis.index.sheets.values()
    own = [sheet for sheet in sheets if sheet.file == span.file]
    for sheet in own:
        yield from sheet.rules_between(span.start, span.end)
    for sheet in sheets if not own else ():
        yield from analysis.placement.rules_built_from(sheet, span.file)


def _touches(analysis: Analysis, place: Place, span: Span) -> bool:
    own = analysis.placement.span(place)
    shown = own if own.file == span.file else analysis.placement.shown(place)
    return shown.file == span.file and shown.start <= span.end and span.start <= shown.end


def branches_at(analysis: Analysis, span: Span) -> list[Branch]:
    rules = (rule for rule in _rules_near(analysis, span) if rule.has_selector)
    return [branch for rule in rules for branch in rule.branches if _touches(analysis, branch.place, span)]


def declarations_at(analysis: Analysis, span: Span) -> list[tuple[Rule, Declaration]]:
    rules = _rules_near(analysis, span)
    return [(rule, each) for rule in rules for each in rule.declarations if _touches(analysis, each.place, span)]


def declared(analysis: Analysis, selector: Selector) -> list[tuple[Rule, Branch]]:
    """Everywhere that a selector is declared, in the order of the page that loads most of them."""
    entries = [entry for entry in analysis.index.rules.get(selector, ()) if entry[0].has_selector]
    sheets = frozenset(rule.place.anchor.sheet for rule, _ in entries)
    orderings = analysis.index.orderings(sheets)
    loads = max((each.loads for each in orderings), key=lambda each: len(sheets & each.keys()), default={})

    def order(entry: tuple[Rule, Branch]) -> tuple[float, Span]:
        copies = loads.get(entry[0].place.anchor.sheet)
        return copies[-1][0] if copies else float("inf"), analysis.placement.span(entry[1].place)

    return sorted(entries, key=order)


def token_sites(analysis: Analysis, name: str, with_uses: bool, with_definitions: bool) -> list[Span]:
    """The declarations that use a custom property, or define it."""
    use = re.compile(re.escape(name) + r"(?![\w-])")
    rules = (rule for sheet in analysis.index.sheets.values() for rule in sheet.rules_mentioning(name))
    declarations = (each for rule in rules for each in rule.declarations)
    found = (
        each
        for each in declarations
        if (with_definitions and each.name == name) or (with_uses and use.search(each.value))
    )
    return list(dict.fromkeys(analysis.placement.shown(each.place) for each in found))


def explain(analysis: Analysis, rule: Rule, declaration: Declaration) -> list[Contest]:
    """The different contests that a declaration is in: by its selectors alone, then on real elements."""
    found: dict[tuple[object, ...], Contest] = {}
    for subject, candidates, flow, style, among in _settings(analysis, rule, declaration):
        longhands = targets(declaration.name, flow)
        for ordering in analysis.index.orderings(sheets_of(candidates), among):
            ranked = contests(candidates, longhands, ordering, analysis.index.sheets, flow, parse_declarations(style))
            for longhand, contenders in ranked.items():
                asked = next((each for each in contenders if each.declaration is declaration), None)
                if asked is None:
                    continue
                possible = [
                    each
                    for each in contenders
                    if each is asked or example(both(asked.condition, each.condition)) is not None
                ]
                distinct = list({each.declaration: each for each in reversed(possible)}.values())
                distinct.sort(key=lambda each: each.rank, reverse=True)
                key = tuple(each.declaration if each.candidate else each.value for each in distinct)
                if key not in found:
                    steps = [decided_by(distinct[0], each, ordering) for each in distinct[1:]]
                    found[key] = Contest([], subject, tuple(_competitors(analysis, distinct, asked, steps)))
                if longhand not in found[key].longhands:
                    found[key].longhands.append(longhand)
    contested = [contest for contest in found.values() if len(contest.competitors) > 1]
    return (contested or list(found.values()))[:MAX_CONTESTS]


def _settings(analysis: Analysis, rule: Rule, declaration: Declaration) -> Iterator[_Setting]:
    index, subjects = analysis.index, analysis.subjects
    for branch in rule.branches:
        names = frozenset(targets(declaration.name, analysis.flow))
        yield (
            f"every {shorten(branch.text)}",
            index.candidates_for(branch.selector, names, analysis.flow),
            analysis.flow,
            "",
            None,
        )
        firsts = sorted(min(subjects.members[each]) for each in subjects.reached_by(branch.selector))
        for element in firsts[:_MAX_SUBJECTS]:
            subject, box = subjects.of(element), branch.selector.pseudo_element
            names = frozenset(targets(declaration.name, subject.flow))
            candidates = index.candidates(match for match in subject.matches if match.selector.pseudo_element == box)
            candidates = [
                each for each in candidates if not names.isdisjoint(index.footprint(each.rule, subject.flow)[0])
            ]
            yield analysis.element(element)[0], candidates, subject.flow, "" if box else subject.style, subject.cascades


def _competitors(
    analysis: Analysis, ranked: list[Contender], asked: Contender, steps: list[str]
) -> Iterator[Competitor]:
    is_settled = False
    for contender, step in zip(ranked, [*steps[:1], *steps] or [""], strict=True):
        is_sure = contender.condition is ALWAYS or implies(asked.condition, contender.condition)
        outcome = "loses" if is_settled else "wins" if is_sure else "wins when its conditions hold"
        if outcome == "wins" and not contender.declaration.is_surely_valid:
            outcome, is_sure = "wins if its value is valid", False
        outcome = "wins otherwise" if outcome == "wins" and contender is not ranked[0] else outcome
        span = analysis.placement.shown(contender.declaration.place) if contender.candidate else None
        yield Competitor(describe(contender), span, contender is asked, outcome, step)
        is_settled |= is_sure
