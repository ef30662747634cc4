"""redeclared-selector: a selector list is declared again, under the same conditions, in one page's cascade."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from tiebreak.cascade.checks.draft import MAX_RELATED, Draft, Project, Rival
from tiebreak.cascade.layers import Ordering
from tiebreak.cascade.limits import MAX_CONDITIONS
from tiebreak.cascade.logic import Condition, both, is_equivalent
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.sheet import LayerPath, Rule
from tiebreak.cascade.text import counted, shorten

CODE = "redeclared-selector"


class SelectorList(Struct, frozen=True, cache_hash=True):
    selectors: frozenset[Selector]
    reporter: Selector  # any one of them, so that the list is checked once
    is_prefixed: bool  # a twin for other browsers


@lru_cache(maxsize=64)
def selector_list(rule: Rule) -> SelectorList:
    selectors = frozenset([each.selector for each in rule.branches])
    return SelectorList(selectors, min(selectors, key=hash), any(":-webkit-" in each.text for each in rule.branches))


def report(rules: Sequence[Rule], orderings: Iterable[Ordering], project: Project) -> Iterator[Draft]:
    """`rules` have the same list of selectors."""
    twins: defaultdict[Rule, dict[Rule, str]] = defaultdict(dict)
    for ordering in orderings:
        placed = [(at, load, rule) for rule in rules for at, load in ordering.loads.get(rule.place.anchor.sheet, ())]
        groups: defaultdict[LayerPath, dict[Condition, list[Rule]]] = defaultdict(dict)
        for _, load, rule in sorted(placed, key=lambda each: (each[0], project.span(each[2].place))):
            known, condition = groups[load.layer_of(rule.layer)], both(load.condition, rule.condition)
            spellings = (
                each for each in (known if len(known) <= MAX_CONDITIONS else ()) if is_equivalent(each, condition)
            )
            earlier = known.setdefault(condition if condition in known else next(spellings, condition), [])
            for other in earlier[:MAX_RELATED]:
                if other is rule or other.intended or rule.intended:
                    continue
                if project.is_own(rule.selector_place):
                    twins[rule][other] = "earlier"
                elif project.is_own(other.selector_place):
                    twins[other].setdefault(rule, "later")
            earlier.append(rule)
    for rule, others in twins.items():
        ordered = sorted(others, key=lambda other: project.span(other.place))
        text = ", ".join(branch.text for branch in rule.branches)
        file = project.span(ordered[0].place).file
        where = "this file" if file == project.span(rule.place).file else file
        more = f" and in {counted(len(ordered) - 1, 'more place')}" if ordered[1:] else ""
        rivals = tuple(Rival(other.selector_place, f"also declared here, {others[other]}") for other in ordered)
        identity = " ".join((*rule.at_rules, text))
        message = f"{shorten(text)} is also declared {others[ordered[0]]} in {where}{more}"
        yield Draft(CODE, "information", message, rule.selector_place, rivals, (identity,))
