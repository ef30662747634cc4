"""Seeded cascades that are full of redeclarations, and whether the edits that we offer change them in Chromium."""

import re
from collections import Counter

from tests.support.cascades import GROUPS, LONGHANDS, READ, Generator
from tests.support.projects import analyse
from tiebreak.cascade.refactor.fixes import merges, refactorings_at, removals
from tiebreak.cascade.refactor.patches import SAFE, applied, patches
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.scanner import comments

_TRIED = 5  # edits of one cascade


class Tangle(Generator):
    def __init__(self, seed):
        super().__init__(seed)
        plain = [".a", ".b", ".c", "p.a", "div.b", ".a.b", ".a:not(.b)", ".a > .c", "p", "div", ".a, .c", ".b::before"]
        self.favourites = [*self.random.sample(plain, 3), super().selectors()]
        self.style = self.random.choice(["line", "spread", "minified"])

    def selectors(self, depth=0, nested=False):
        is_favourite = not depth and not nested and self.chance(0.75)
        return self.random.choice(self.favourites) if is_favourite else super().selectors(depth, nested)

    def declaration(self):
        text = super().declaration()
        text = re.sub(r"\d+", str(self.random.randint(1, 2)), text) if self.chance(0.3) else text
        return f"/* note {next(self.values)} */ " * self.chance(0.08) + text

    def rule(self, depth=0, nested=False, groups=GROUPS):
        return f"/* about {next(self.values)} */ " * self.chance(0.08) + super().rule(depth, nested, groups)

    def sheet(self):
        text = super().sheet()
        if self.style == "minified":
            return re.sub(r";(?=\})", "", re.sub(r"\s*([{};])\s*", r"\1", text))
        return re.sub(r"([{};]|\*/) ", "\\1\r\n  ", text) if self.style == "spread" else text

    def pages(self):
        files = self.project()
        names = "abc" if self.chance(0.7) else self.random.sample("abc", self.random.randint(2, 3))
        page = "<!doctype html>" + "".join(f"<link rel=stylesheet href={name}.css>" for name in names) + "<body>"
        files["index.html"] = files["index.html"] if self.chance(0.25) else page + self.element()
        return files | ({"other.html": self.project()["index.html"]} if self.chance(0.15) else {})


def offered(analysis):
    """Every edit that is offered anywhere in the project."""
    found, workshop = {}, Workshop(analysis)
    for sheet in analysis.index.sheets.values():
        for rule in sheet.rules:
            places = [each.place for each in rule.declarations] + [rule.selector_place] * rule.has_selector
            for _, each in (pair for place in places for pair in refactorings_at(workshop, sheet.span(place), True)):
                found[each.title, each.cuts, each.insertions] = each
    return list(found.values())


def fixed(files):
    """The files with every safe fix made, round after round."""
    analysis = analyse(files := dict(files))
    while True:
        workshop, anything = Workshop(analysis, 0), lambda _: True
        rounds = removals(workshop, anything), *(merges(workshop, anything, anything, way) for way in (True, False))
        safe = next(filter(None, ([each for each, _ in fixes if each.safety == SAFE] for fixes in rounds)), None)
        if safe is None:
            return files
        files |= (changed := applied(patches(safe), analysis.sources.text))
        analysis.sources.files.texts.update(changed)
        analysis.update(changed)


async def try_edits(oracle, seed):
    """Counts the edits tried, and lists those that changed a computed style or lost a comment."""
    tangle, tally, faults = Tangle(seed), Counter(), []
    files, width = tangle.pages(), tangle.random.choice([400, 600, 1000])
    strangers = "".join(tangle.element() for _ in range(8))
    analysis = analyse(files)

    async def styles(sheets, is_any_markup):
        found = []
        for page in (name for name in files if name.endswith(".html")):
            await oracle.load(sheets, page, width)
            found.append(await oracle.page.evaluate(READ, LONGHANDS))
            if is_any_markup:
                await oracle.page.evaluate("(markup) => { document.body.innerHTML = markup }", strangers)
                found.append(await oracle.page.evaluate(READ, LONGHANDS))
        return found

    edits = [each for each in offered(analysis) if each.kind != "revive"]
    tally["disabled"] = sum(bool(each.safety.obstacle) for each in edits)
    edits = [each for each in edits if not each.safety.obstacle]
    tangle.random.shuffle(edits)
    by_kind = list({(each.kind, each.safety): each for each in edits}.values())[:_TRIED]
    trials = [
        (e.kind, e.safety == SAFE, e.title, files | applied(patches([e]), analysis.sources.text)) for e in by_kind
    ]
    trials += [("fix", True, "all at once", after) for after in [fixed(files)] if after != files]
    before = {is_safe: await styles(files, is_safe) for is_safe in {each[1] for each in trials}}
    for kind, is_safe, title, after in trials:
        tally[kind + " (known markup)" * (not is_safe)] += 1
        notes = [sorted(note for text in side.values() for note in comments(text)) for side in (files, after)]
        if notes[0] != notes[1] or await styles(after, is_safe) != before[is_safe]:
            faults.append((seed, title, "lost a comment" if notes[0] != notes[1] else "changed a style"))
    return tally, faults
