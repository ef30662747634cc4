"""Keeps a project's static findings up to date, re-checking only what an edit touches."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache

from msgspec.structs import replace

from tiebreak.cascade.checks import (
    dead_declaration,
    flawed_file,
    order_sensitive,
    redeclared_selector,
    shared_keyframes,
    unresolved_link,
)
from tiebreak.cascade.checks.draft import Draft, Project
from tiebreak.cascade.index import Changes, Index
from tiebreak.cascade.judge import Precedents, Verdict, judge_elements, judge_selector
from tiebreak.cascade.limits import CROWDED
from tiebreak.cascade.linker import Linked, Options, link
from tiebreak.cascade.logic import ALWAYS
from tiebreak.cascade.markup import Document
from tiebreak.cascade.overlap import covers
from tiebreak.cascade.placement import Placement
from tiebreak.cascade.properties import FLOW_PROPERTIES, LEFT_TO_RIGHT, Flow
from tiebreak.cascade.resolver import Files, Resolver
from tiebreak.cascade.selectors import Selector
from tiebreak.cascade.sheet import Block, Declaration, Rule
from tiebreak.cascade.sources import Sources
from tiebreak.cascade.subjects import FlowRule, Subject, Subjects
from tiebreak.cascade.text import Span

# What to judge again, each with the only longhands that may have changed for it, if that is known.
# Neighbours in a sheet are neighbours in memory, so judging them in source order takes a third less time.
_Stale = dict[Selector | Subject, frozenset[str] | None]
_NOTHING = Verdict([], {}, set())


def _flow_rules(blocks: Iterable[Block]) -> Iterator[FlowRule]:
    for block in blocks:
        for rule in block.rules:
            for declaration in rule.declarations:
                if declaration.name in FLOW_PROPERTIES and declaration.longhands:
                    value, is_unconditional = declaration.longhands[declaration.name], rule.condition is ALWAYS
                    yield from ((each.selector, declaration.name, value, is_unconditional) for each in rule.branches)


class Analysis:
    """Not for use from two threads at once."""

    def __init__(self, files: Files, options: Options | None = None) -> None:
        self.options = options or Options()
        self.sources = Sources(Resolver(files, self.options.remote))
        self.index = Index()
        self.linked = Linked()
        self.subjects = Subjects({}, set())
        self.placement = Placement(self.sources, self.index, self.options.is_own)
        self.flow: Flow = LEFT_TO_RIGHT  # of all elements, or unknown
        self._project = Project(self.placement.span, self.placement.is_own, self.element)
        self._verdicts: dict[Selector | Subject, Verdict] = {}
        self._about: defaultdict[Declaration, set[Selector | Subject]] = defaultdict(set)
        self._drafts: dict[object, list[Draft]] = {}

    def update(self, changed: Collection[str] | None = None) -> None:
        """Takes in the edited files. With None, any file may have changed, come or gone."""
        documents = set(self.linked.markup)
        is_relinked = self._link(changed)
        changes = self.index.set_sheets(self.linked.sheets)
        is_reordered = is_relinked and self.index.set_cascades(page.cascade for page in self.linked.pages)
        moved = self._regroup(changes, is_relinked)
        is_remapped = self.placement.update(changed)
        blocks = changes.blocks_added
        if is_reordered or moved is None:
            blocks = [block for sheet in self.index.sheets.values() for block in sheet.blocks]
            self._verdicts, self._about, self._drafts = {}, defaultdict(set), {}
            stale, touched, names = self._everything(), list(self.index.rules), set(self.index.keyframes)
        else:
            stale, touched = self._stale(changes) | dict.fromkeys(moved), list(changes.touched)
            names = {each.name for block in changes.blocks_added + changes.blocks_removed for each in block.keyframes}
        declarations = list(self._naming(self.linked.markup.keys() - documents)) if is_relinked else []
        if is_remapped:  # the verdicts hold, but whose lines they are about may not
            declarations += self._about
            touched, names = list(self.index.rules | changes.touched), names | self.index.keyframes.keys()
        precedents: Precedents = {}
        for key, longhands in stale.items():
            declarations += self._judge(key, longhands, precedents)
        for declaration in dict.fromkeys(declarations):
            self._keep(declaration, self._declaration_drafts(declaration))
        for selector in touched:
            self._keep(selector, self._redeclarations(selector))
        for name in names:
            namesakes = self.index.keyframes[name]
            orderings = self.index.orderings(frozenset(each.place.anchor.sheet for each in namesakes))
            self._keep(name, shared_keyframes.report(namesakes, orderings, self._project) if namesakes[1:] else ())
        self._check_files(blocks, changes.blocks_removed, is_relinked)

    def link(self) -> None:
        """Finds the load order and no more, for an analysis that will never be updated."""
        self._link(None)
        self.index.sheets = dict(self.linked.sheets)

    def drafts(self) -> Iterator[Draft]:
        return (draft for drafts in self._drafts.values() for draft in drafts)

    def ties(self) -> Iterator[order_sensitive.Tie]:
        return (tie for verdict in self._verdicts.values() for tie in verdict.ties)

    def defeats(self, declaration: Declaration) -> list[dead_declaration.Defeat]:
        """What kills a declaration that is reported as dead."""
        if not any(draft.code == dead_declaration.CODE for draft in self._drafts.get(declaration, ())):
            return []
        verdicts = (self._verdicts[key] for key in self._about[declaration])
        return [defeat for each in verdicts if declaration in each.defeated for defeat in each.defeated[declaration][1]]

    def element(self, number: int) -> tuple[str, Span]:
        span = self.subjects.forest.span(number)
        return f"{self.subjects.forest.elements[number]} ({self.sources.where(span)})", span

    def _naming(self, documents: set[Document]) -> Iterator[Declaration]:
        """The declarations whose messages may name a line of these."""
        forest = self.subjects.forest
        for verdict in self._verdicts.values():
            element = verdict.ties[0].element if verdict.ties else None
            if element is not None and forest.documents[forest.document_of[element]] in documents:
                yield from self._concerned(verdict)

    def _check_files(self, added: list[Block], removed: list[Block], is_relinked: bool) -> None:
        for block in removed:
            self._keep(block, ())
        for block in added:
            if block.refusal:
                self._keep(block, [flawed_file.past_limit(*block.refusal)])
        for key in {block.anchor.sheet for block in (*added, *removed)}:
            sheet = self.index.sheets.get(key)
            flaws = flawed_file.sheet_flaws(sheet) if sheet and key == sheet.file else ()
            self._keep(("sheet", key), map(flawed_file.report, flaws))
        if is_relinked or None not in self._drafts:
            links = map(unresolved_link.report, self.linked.broken)
            self._keep(None, [*links, *map(flawed_file.report, self.linked.flaws)])

    def _keep(self, key: object, drafts: Iterable[Draft]) -> None:
        if kept := list(drafts):
            self._drafts[key] = kept
        else:
            self._drafts.pop(key, None)

    def _link(self, changed: Collection[str] | None) -> bool:
        """Links again, unless only sheets changed, and not in their imports or layers."""
        sheets = self.linked.sheets
        if changed is not None and all(path in sheets for path in changed):
            edited = {path: self.sources.sheet(path) for path in changed}
            if all(sheet.links == sheets[path].links for path, sheet in edited.items()):
                sheets.update(edited)
                return False
        if changed is None:
            self.sources.files_came_or_went()
        self.linked = link(self.sources, self.options)
        return True

    def _regroup(self, changes: Changes, is_relinked: bool) -> set[Subject] | None:
        """The subjects that gained or lost elements. None if everything had to be matched again."""
        gone, new = list(_flow_rules(changes.blocks_removed)), list(_flow_rules(changes.blocks_added))
        flow_rules = [*self.subjects.flow_rules, *new]
        for rule in gone:
            flow_rules.remove(rule)
        if self.linked.toggles == self.subjects.toggles and (gone == new or self.subjects.take_flow_rules(flow_rules)):
            moved = self.subjects.update(changes.selectors_added, changes.selectors_removed)
            followed = self.subjects.follow(self.linked.markup, self.index.rules) if is_relinked else set()
            if followed is not None and (not followed or self.subjects.flow == self.flow):
                return moved | followed
        self.subjects = Subjects(self.linked.markup, self.linked.toggles, flow_rules)
        self.subjects.update(self.index.rules, ())
        self.flow = self.subjects.flow
        return None

    def _everything(self) -> _Stale:
        return dict.fromkeys((*self.index.rules, *self.subjects.members))

    def _stale(self, changes: Changes) -> _Stale:
        stale: _Stale = dict.fromkeys(changes.touched)
        if len(stale) > len(self.index.rules) // 2 + 100:  # finding what they reach would cost more than it saves
            return stale | self._everything()
        index, blocks = self.index, changes.blocks_added + changes.blocks_removed
        rules = [rule for block in blocks for rule in block.rules]
        edited = cache(lambda flow: frozenset().union(*(index.footprint(rule, flow)[0] for rule in rules)))
        for selector in changes.touched:
            stale |= {subject: edited(subject.flow) for subject in self.subjects.reached_by(selector)}
            for narrow in (each for each in index.selectors.maybe_narrower(selector) if each not in stale):
                footprints = (index.footprint(rule, self.flow)[0] for rule, _ in index.rules[narrow])
                if not all(map(edited(self.flow).isdisjoint, footprints)) and covers(selector, narrow):
                    stale[narrow] = None
        return stale

    def _judge(self, key: Selector | Subject, among: frozenset[str] | None, precedents: Precedents) -> set[Declaration]:
        """Replaces one verdict, or its ties on some longhands. Returns the declarations that this may matter to."""
        old, new = self._verdicts.pop(key, _NOTHING), _NOTHING
        among = None if old.crowded else among
        if isinstance(key, Selector) and key in self.index.rules:
            new = judge_selector(self.index, key, self.flow)
        elif isinstance(key, Subject) and key in self.subjects.members:
            new = judge_elements(self.index, key, min(self.subjects.members[key]), precedents, among)
        if among is not None:
            new = replace(new, ties=[tie for tie in old.ties if tie.longhand not in among] + new.ties)
        before, after = self._concerned(old), self._concerned(new)
        if after:
            self._verdicts[key] = new
        for declaration in before:
            self._about[declaration].discard(key)
        for declaration in after:
            self._about[declaration].add(key)
        if among is None:
            return before | after
        return self._concerned(replace(new, ties=[tie for tie in old.ties + new.ties if tie.longhand in among]))

    @staticmethod
    def _concerned(verdict: Verdict) -> set[Declaration]:
        tied = [each.declaration for tie in verdict.ties for each in (tie.loser, tie.winner)]
        return {*verdict.defeated, *verdict.crowded, *tied}

    def _declaration_drafts(self, declaration: Declaration) -> Iterator[Draft]:
        verdicts = {key: self._verdicts[key] for key in self._about[declaration]}
        if not verdicts:
            del self._about[declaration]
        if not verdicts or not self.placement.is_own(declaration.place):
            return
        if any(declaration in each.crowded for each in verdicts.values()):
            yield flawed_file.past_limit(declaration.place, f"{CROWDED} for {declaration.name} on one element")
        ties = [
            tie
            for verdict in verdicts.values()
            for tie in verdict.ties
            if tie.loser.declaration is declaration
            or (tie.winner.declaration is declaration and not self.placement.is_own(tie.loser.declaration.place))
            if not tie.is_intended
        ]
        lost = {key: each.defeated[declaration] for key, each in verdicts.items() if declaration in each.defeated}
        rule = next((rule for rule, _ in lost.values()), None)
        if rule and not declaration.intended and all(branch.selector in lost for branch in rule.branches):
            defeats = [defeat for _, found in lost.values() for defeat in found]
            if dead := dead_declaration.report(declaration, defeats, ties, self._project):
                yield dead
                return
        if ties:
            yield order_sensitive.report(declaration, ties, self._project)

    def _redeclarations(self, selector: Selector) -> Iterator[Draft]:
        entries = self.index.rules.get(selector, ())
        lists: defaultdict[object, dict[Rule, None]] = defaultdict(dict)
        for rule, _ in entries if len(entries) > 1 else ():
            if rule.has_selector and (listed := redeclared_selector.selector_list(rule)).reporter == selector:
                lists[listed][rule] = None
        for rules in lists.values():
            if len(rules) > 1:
                orderings = self.index.orderings(frozenset(rule.place.anchor.sheet for rule in rules))
                yield from redeclared_selector.report(list(rules), orderings, self._project)
