"""Finds the smallest part of a page that an element's layout can depend on.

In a plain block, a child's width and margins do not depend on its siblings. So while every element from the root down
is one, and nothing floats, only what is inside the next element down matters.
"""

import re
from functools import cached_property

from tiebreak.capture.dependence import Dependence, Effect, needs
from tiebreak.capture.tab import Found, Survey

_BLOCKS = frozenset("html body div main section article aside header footer nav form".split())
_REACHING_OUT = re.compile(r"float|anchor|initial-letter|writing-mode|column-span|\Aall\Z")
_UNPLAIN = re.compile(
    r"display|position|width|inline-size|column(?!-gap)|contain(?!er)|aspect|justify|place|animation"
    r"|(?<!text-)transform|translate|rotate|scale|perspective|filter|will-change|content-visibility"
)
_STILL_PLAIN = re.compile(r"block|none|auto|static|[\d.]+(px|r?em|%|vw)")


class Regions:
    def __init__(self, dependence: Dependence, survey: Survey) -> None:
        self.dependence, self.survey = dependence, survey
        self._is_plain: dict[int, bool] = {}
        self._effects: dict[int, Effect] = {}

    @cached_property
    def _is_entangled(self) -> bool:
        page = self.survey.page
        names = {each.name for rule, _ in self.dependence.rules_reaching(page.names) for each in rule.declarations}
        return "[align" in page.names or any(_REACHING_OUT.search(text.lower()) for text in (*names, *page.styles))

    def _plain(self, number: int, found: Found) -> bool:
        if number not in self._is_plain:
            own = self.survey.regions[number].own | self.dependence.toggled
            rules = (rule for rule, each in self.dependence.rules_reaching(found.names) if needs(each)[1] <= own)
            declarations = (each for rule in rules for each in rule.declarations if _UNPLAIN.search(each.name))
            self._is_plain[number] = (
                not _BLOCKS.isdisjoint(own)
                and "[popover" not in own
                and all(_STILL_PLAIN.fullmatch(each.value) for each in declarations)
            )
        return self._is_plain[number]

    def around(self, found: Found) -> int:
        """The region's number. An outer region has a lower one."""
        if not found.regions or self._is_entangled or any(_UNPLAIN.search(style.lower()) for style in found.styles):
            return 0
        return next((number for number in found.regions if not self._plain(number, found)), found.regions[-1])

    def effect(self, number: int, names: frozenset[str]) -> Effect:
        """Of all the rules in a region. `names` are those of an element in it, and of its ancestors."""
        if number not in self._effects:
            region = self.survey.regions[number]
            self._effects[number] = self.dependence.of(
                region.names | (names if number else frozenset()), frozenset(), region.styles
            )
        return self._effects[number]
