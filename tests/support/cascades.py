"""Seeded cascades in which every declaration has its own value, and what Chromium says wins in them."""

import random
from itertools import count
from urllib.parse import urlsplit

from tests.support.projects import analyse
from tiebreak.capture.inventory import Variant
from tiebreak.capture.specimen import left_of
from tiebreak.cascade.logic import ALWAYS, given, tests
from tiebreak.cascade.precedence import contests
from tiebreak.cascade.syntax import parse_declarations

LONGHANDS = ("z-index", "padding-left", "padding-right", "padding-top", "column-gap")
CONDITIONS = [
    "@media (min-width: 600px)", "@media (width < 600px)", "@media (max-width: 37.5em)", "@media (400px < width <= 600px)",
    "@media not all and (min-width: 601px)", "@media print", "@media screen and (orientation: portrait), (width > 900px)",
    "@media not (max-width: 599px)", "@media (-ms-high-contrast: none)", "@supports (display: grid)",
    "@supports not (display: grid)", "@supports (display: -ms-flexbox) or (gap: 1px)", "@supports selector(:has(a))",
]  # fmt: skip
GROUPS = [
    "@layer a", "@layer b", "@layer a.x", "@layer b.y", "@layer", "@scope (.a)", "@scope (.b) to (.c)",
    "@scope (div) to (:scope > p)", "@scope (.a, #i)", "@scope (.c) to (.a > *)",
]  # fmt: skip
_SIMPLE = [
    ".a", ".b", ".c", ".a", ".b", ".\\61 ", "#i", "[data-k]", "[data-k=V i]", "[data-k^=v]", "[class~=b]", ":first-child",
    ":last-child", ":nth-child(odd)", ":nth-last-child(-n+2)", ":nth-of-type(2)", ":only-child", ":empty", ":dir(rtl)",
]  # fmt: skip


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.values = count(1)

    def chance(self, probability):
        return self.random.random() < probability

    def compound(self, depth):
        pick = self.random.choice
        text = pick(["", "", "", "div", "P", "*"])
        for _ in range(pick([1, 1, 1, 2]) - bool(text)):
            if depth < 2 and self.chance(0.2):
                name = pick(["is(", "where(", "not(", "IS(", "nth-child(1 of ", "has(", "has(> ", "has(~ "])
                text += f":{name}{self.selectors(depth + 1)})"
            else:
                text += pick(_SIMPLE) if self.chance(0.99) else ":nonsense"
        return text

    def selectors(self, depth=0, nested=False):
        def one():
            text = self.compound(depth)
            while self.chance(0.25):
                text += self.random.choice([" ", " ", " > ", " + ", " ~ "]) + self.compound(depth)
            if nested:
                text = self.random.choice(["{}", "& {}", "> {}", "&:is({})", "{} &", "& + &", ":not(&) {}"]).format(
                    text
                )
            return text + self.random.choice([":before", "::BEFORE"]) * (not depth and self.chance(0.06))

        return ", ".join(one() for _ in range(self.random.choice([1, 1, 1, 2])))

    def declaration(self):
        name = self.random.choice(
            [*LONGHANDS, "z-index", "PADDING", "padding-inline-start", "gap", "-webkit-padding-end"]
        )
        value = f"{next(self.values)}{'' if name == 'z-index' or self.chance(0.03) else 'px'}"
        return f"{name}: {value}{self.random.choice([' !important', '! IMPORTANT']) * self.chance(0.15)};"

    def rule(self, depth=0, nested=False, groups=GROUPS):
        if depth < 3 and self.chance(0.35):
            prelude = self.random.choice(CONDITIONS if self.chance(0.5) else groups)
            # For a scope inside one with a limit, Chromium's answer depends on what it has cached, so it is no oracle.
            groups = [each for each in groups if " to " not in prelude or "@scope" not in each]
            inside = [self.rule(depth + 1, nested, groups) for _ in range(self.random.randint(1, 2))]
            inside += [self.declaration()] * (nested and self.chance(0.5))
            return f"{prelude} {{ {' '.join(inside)} }}"
        items = [self.declaration() for _ in range(self.random.randint(1, 3))]
        if depth < 2 and self.chance(0.2):
            items.insert(self.random.randint(0, len(items)), self.rule(depth + 1, True, groups))
        return f"{self.selectors(nested=nested)} {{ {' '.join(items)} }}"

    def sheet(self):
        lines = [self.random.choice(["@layer b, a;", "@layer a, b;", "@layer a.x, b;"])] * self.chance(0.2)
        while self.chance(0.25):
            layer = self.random.choice(["", "", " layer(a)", " layer(b.y)", " layer"])
            condition = self.random.choice(["", "", " (min-width: 600px)", " supports(display: grid)", " print"])
            lines.append(f'@import "{self.random.choice("abc")}.css"{layer}{condition};')
        return "\n".join(lines + [self.rule() for _ in range(self.random.randint(2, 6))]) + "\n"

    def element(self, depth=0):
        tag = "div" if depth < 2 and self.chance(0.7) else "p"
        attributes = f' class="{" ".join(self.random.sample("abc", self.random.randint(0, 3)))}"'
        attributes += ' id="i"' * self.chance(0.15) + ' data-k="v"' * self.chance(0.3) + ' dir="rtl"' * self.chance(0.1)
        attributes += f' style="{self.declaration()}"' * self.chance(0.1)
        children = [self.element(depth + 1) for _ in range(self.random.randint(0, 3) * (tag == "div"))]
        return f"<{tag}{attributes}>{''.join(children)}</{tag}>"

    def project(self):
        names = self.random.choices("abc", k=self.random.randint(2, 3))
        media = [self.random.choice(["", "", "", ' media="(max-width: 600px)"']) for _ in names]
        links = "\n".join(
            f'<link rel="stylesheet" href="{name}.css"{each}>' for name, each in zip(names, media, strict=True)
        )
        page = f"<!doctype html>\n{links}\n<body>{self.element()}{self.element()}</body>"
        return {"index.html": page, **{f"{name}.css": self.sheet() for name in "abc"}}


def predicted(analysis, width):
    """For each element and box, the contender that we say wins each longhand."""
    variant = Variant("", width, 700, color_scheme="light")
    page, subjects = analysis.linked.pages[0], analysis.subjects

    def holds(condition):
        resting = {test.variable: False for test in tests(condition) if test.variable[0] == ":"}
        return left_of(given(condition, resting), variant) is ALWAYS

    [ordering] = [each for each in analysis.index.cascades[page.cascade] if holds(each.condition)]
    for element in sorted(subjects.forest.everything):
        subject = subjects.of(element)
        for box in ("", "::before"):
            candidates = analysis.index.candidates(m for m in subject.matches if m.selector.pseudo_element == box)
            inline = parse_declarations("" if box else subject.style)
            ranked = contests(candidates, LONGHANDS, ordering, analysis.index.sheets, subject.flow, inline)
            yield [next((each for each in ranked.get(name, ()) if holds(each.condition)), None) for name in LONGHANDS]


READ = """(names) => [...document.querySelectorAll("*")].flatMap((element) =>
  [null, "::before"].map((box) => names.map((name) => getComputedStyle(element, box).getPropertyValue(name))))"""


class Oracle:
    """A plain Chromium page that shares no code with the product."""

    async def open(self, browser):
        self.page, self.files = await browser.new_page(), {}
        await self.page.route("**", self._respond)
        return self

    async def _respond(self, route):
        name = urlsplit(route.request.url).path[1:]
        kind = "text/css" if name.endswith(".css") else "text/html"
        await (
            route.fulfill(body=self.files[name], content_type=f"{kind}; charset=utf-8")
            if name in self.files
            else route.abort()
        )

    async def load(self, files, page="index.html", width=1000):
        self.files = files
        await self.page.set_viewport_size({"width": width, "height": 700})
        await self.page.goto(f"http://oracle.localhost/{page}")

    async def wrong_winners(self, seed):
        """Where we and Chromium disagree on one cascade, and how many cells had a winner."""
        generator = Generator(seed)
        files, width = generator.project(), generator.random.choice([400, 599, 600, 601, 1000])
        await self.load(files, width=width)
        analysis, wrong, contested = analyse(files), [], 0
        dead = {draft.place for draft in analysis.drafts() if draft.code == "dead-declaration"}
        actual = await self.page.evaluate(READ, LONGHANDS)
        for number, (winners, values) in enumerate(zip(predicted(analysis, width), actual, strict=True)):
            for name, winner, value in zip(LONGHANDS, winners, values, strict=True):
                contested += winner is not None
                if value not in ([winner.value] if winner else ["0px", "auto", "normal"]):
                    wrong.append((seed, number // 2, name, value, winner and winner.declaration.text))
                elif winner and winner.declaration.place in dead:
                    wrong.append((seed, number // 2, name, value, "called dead"))
        return wrong, contested
