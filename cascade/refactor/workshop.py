"""What refactorings ask of one revision of a project."""

import re
from collections.abc import Iterator
from functools import cached_property
from weakref import WeakKeyDictionary

from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.checks.flawed_file import unfinished
from tiebreak.cascade.layers import Cascade
from tiebreak.cascade.linker import Page
from tiebreak.cascade.refactor.urls import relative_urls
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.sheet import Declaration, Import, Place, Rule, Sheet
from tiebreak.cascade.text import Span, conflict_marker

_flaws: WeakKeyDictionary[Sheet, str] = WeakKeyDictionary()


def _flaws_of(sheet: Sheet) -> Iterator[str]:
    if conflict_marker(sheet.text):
        yield f"{sheet.file} has a merge conflict"
    if unfinished(sheet):
        yield f"{sheet.file} ends inside a rule or a comment"
    keywords = [block.at_keyword for block in sheet.blocks if not block.around.depth]
    if "namespace" in keywords:
        yield f"{sheet.file} has an @namespace"
    if keywords.count("import") > sum(isinstance(link, Import) for link in sheet.links):
        yield f"{sheet.file} has an @import that browsers ignore, and an edit could bring it to life"


class Workshop:
    def __init__(self, analysis: Analysis, tolerance: int = 1) -> None:
        """`tolerance` is the greatest Safety.risk that is of use. The search for obstacles stops past it."""
        self.analysis, self.tolerance = analysis, tolerance
        self._refusals: dict[Sheet, str] = {}
        self._elements: dict[Selector, set[int]] = {}

    def sheet(self, place: Place) -> Sheet:
        return self.analysis.index.sheets[place.anchor.sheet]

    def where(self, place: Place) -> str:
        return self.analysis.sources.where(self.analysis.placement.span(place))

    def rules_inside(self, rule: Rule) -> list[Rule]:
        """The rule, and those nested in it."""
        sheet = self.sheet(rule.place)
        return [each for block in sheet.with_contents(sheet.number_of(rule.place)) for each in block.rules]

    @cached_property
    def _pages(self) -> dict[str, dict[object, Page]]:
        found: dict[str, dict[object, Page]] = {}
        for page in self.analysis.linked.pages:
            for load in page.cascade.loads:
                found.setdefault(load.sheet, {}).setdefault((page.cascade, page.gaps), page)
        return found

    def pages_loading(self, *sheets: str) -> Iterator[Page]:
        """One page for each different way of loading any of these sheets."""
        return iter({key: page for sheet in sheets for key, page in self._pages.get(sheet, {}).items()}.values())

    def keeps_order(self, first: Sheet, second: Sheet) -> bool:
        """Whether no page loads the two the other way round."""
        orders = ([load.sheet for load in page.cascade.loads] for page in self.pages_loading(first.key))
        return all(second.key not in keys[: keys.index(first.key)] for keys in orders)

    def refusal(self, sheet: Sheet) -> str:
        """Why this sheet's text must not be edited, if it must not."""
        if sheet not in self._refusals:
            self._refusals[sheet] = next(self._reasons(sheet), "")
        return self._refusals[sheet]

    def _reasons(self, sheet: Sheet) -> Iterator[str]:
        analysis, file = self.analysis, sheet.file
        if not analysis.options.is_own(file):
            yield f"{file} is a vendor's"
        if analysis.placement.is_built(sheet):
            yield f"{file} is built from other files"
        if self.is_templated(sheet):
            yield f"a <style> in {file} holds template tags"
        if sheet not in _flaws:
            _flaws[sheet] = next(_flaws_of(sheet), "")
        yield from filter(None, [_flaws[sheet]])
        for site in analysis.linked.sites.get(sheet.key, ()):
            if isinstance(site, Span) and sheet.key == file:
                if re.search(r"\sintegrity\s*=", analysis.sources.text(site.file)[site.start : site.end], re.I):
                    yield f"{analysis.sources.where(site)} pins {file} with an integrity hash"

    def is_templated(self, sheet: Sheet) -> bool:
        return sheet.key != sheet.file and not self.analysis.sources.text(sheet.file).startswith(
            sheet.text, sheet.offset
        )

    def relative_token(self, declaration: Declaration) -> str:
        """A custom property with a relative URL that this declaration may define or use."""
        if declaration.name.startswith("--") and relative_urls(declaration.value):
            return declaration.name
        return self._relative_token if "var(" in declaration.value.lower() else ""

    @cached_property
    def _relative_token(self) -> str:
        sheets = self.analysis.index.sheets.values()
        tokens = (each for sheet in sheets for rule in sheet.rules_mentioning("--") for each in rule.declarations)
        return next((each.name for each in tokens if each.name.startswith("--") and relative_urls(each.value)), "")

    def _may_match(self, selector: Selector) -> set[int]:
        if selector not in self._elements:
            self._elements[selector] = self.analysis.subjects.matcher.may_match(selector)
        return self._elements[selector]

    def elements(self, selector: Selector, cascade: Cascade) -> list[int]:
        """The known elements that may match, on the pages that load this cascade."""
        return [each for each in self._may_match(selector) if cascade in self.analysis.subjects.of(each).cascades]

    def classes_beside(self, selector: Selector) -> set[str]:
        """All that the known elements which may match have, or that a script may give them."""
        subjects = self.analysis.subjects
        written = {name for each in self._may_match(selector) for name in subjects.forest.elements[each].classes}
        return written | {each.name for each in subjects.toggles}

    def shared_element(self, one: Selector, other: Selector, sheet: str) -> int | None:
        """A known element that may match both, on a page that loads this sheet."""
        both = self._may_match(one) & self._may_match(other) if self._may_match(one) else ()
        loaded_by, subject_of = self.analysis.index.sheets_loaded_by, self.analysis.subjects.of
        return next((each for each in sorted(both) if sheet in loaded_by(subject_of(each).cascades)), None)
