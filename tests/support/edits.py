"""A seeded site that uses every way in which a style can depend on a variant, and seeded edits to it."""

import random
import re

from msgspec import convert

from benchmarks.make_site import PROPERTIES
from tiebreak.capture.inventory import Inventory

VALUES = {
    "color": ["#{n}{n}{n}", "var(--ink)", "var(--tone, red)", "color-mix(in srgb, var(--ink) {n}0%, currentcolor)", "light-dark(#{n}00, #0{n}0)"],
    "background": ["var(--paper)", "#{n}ab", "linear-gradient(var(--ink), #{n}{n}0)", "var(--fill)"],
    "border": ["{n}px solid", "{n}px solid var(--ink)", "var(--edge)", "0.{n}em dashed var(--tone)"],
    "box-shadow": ["0 0 {n}px", "0 0 {n}px var(--ink)"],
    "font-size": ["1{n}px", "0.9{n}em", "1.{n}rem", "{n}vw", "calc(var(--space) + 0.{n}em)"],
    "line-height": ["1.{n}", "2{n}px"],
    "margin": ["0 auto", "{n}px", "{n}%", "var(--gutter)"],
    "padding": ["{n}px", "0.{n}em", "{n}%", "var(--space)", "{n}cqi", "inherit"],
    "width": ["{n}0%", "{n}00px", "{n}0vw", "{n}0em"],
    "max-width": ["{n}00px", "{n}0vmin"],
    "display": ["flex", "grid", "block", "none", "inline-block"],
    "position": ["absolute", "relative"],
    "container-type": ["inline-size"],
    "transform": ["scale(1)"],
    "inset": ["0"],
    "height": ["{n}0px"],
    "overflow": ["hidden"],
    "opacity": ["0.{n}"],
    "transition": ["all {n}s"],
    "animation": ["pulse {n}s"],
    "--tone": ["#{n}0{n}", "var(--ink)"],
    "--space": ["{n}px"],
}  # fmt: skip
GROUPS = [
    "@media (max-width: 600px)", "@media (min-width: 700px)", "@media (hover: none)", "@media (prefers-color-scheme: dark)",
    "@container (max-width: 500px)", "@container style(--space: 4px)", "@layer one", "@layer two", "@supports (display: grid)",
]  # fmt: skip
HOLDERS = {
    "a.css": ("@layer three { ", "}"),
    "b.css": ("@media screen { @supports (top: 0) { ", "} }"),
}  # of a whole file
NAMES = [f"c{number}" for number in range(9)]
TOKENS = """:root { --ink: #eee; --paper: #111; --space: 8px; --gutter: 3px; --edge: 1px solid red; --fill: none; }
:root.light { --ink: #111; --paper: #fff; --edge: 2px dotted; }
:root.density-compact { --space: 4px; --gutter: auto; font-size: 13px; }
body { color: var(--ink); color-scheme: light dark; }
.hidden { display: none; }
@keyframes pulse { from { opacity: 0.5; padding-left: 2vw; color: var(--paper); } }
"""


class Editing:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.holders = HOLDERS if seed % 3 == 2 else {}
        self.files = {f"{n}.css": self.held(f"{n}.css", "".join(self.rule() for _ in range(9))) for n in "abc"}
        self.files["tokens.css"] = TOKENS + ".c1 { float: left; }\n" * (seed % 4 == 0)
        self.files["lacking.css"] = '@import "gone.css";'
        links = "".join(f'<link rel="stylesheet" href="{name}.css">\n' for name in ("tokens", *"abc"))
        self.count = 0
        self.files["index.html"] = (
            f"<!doctype html>\n{links}<link rel=stylesheet href=lacking.css><link rel=stylesheet href=gone.css><body>\n{''.join(self.element(0) for _ in range(4))}"
        )
        self.files["bench.html"] = "<!doctype html>"
        self.inventory = convert(self.inventory_json(), Inventory)

    def held(self, file, text):
        opener, closer = self.holders.get(file, ("", ""))
        return opener + text + closer

    def inventory_json(self):
        variants = [
            {"name": f"{width}-{theme}-{density}", "width": width, "height": 700, "touch": width < 500}
            | {"theme": theme, "colorScheme": theme, "density": density}
            for width in (390, 1000)
            for theme in ("dark", "light")
            for density in ("comfortable", "compact")
        ]
        elements = [{"key": f"e{n}", "selector": f"#e{n}", "unhide": n % 3 > 0} for n in range(self.count)]
        elements += [
            {"key": "body", "selector": "body", "custom": True},
            {"key": "b", "selector": "#e0", "pseudo": "::before"},
        ]
        bench = [f".{name}" for name in NAMES] + [f".{a} .{b}" for a, b in zip(NAMES, NAMES[2:], strict=False)]
        pages = [
            {"name": "page", "url": "/index.html", "elements": elements},
            {"name": "bench", "url": "/bench.html", "stylesheetsFrom": "/index.html", "bench": [*bench, "button.c0"]},
        ]
        return {"properties": PROPERTIES, "variants": variants, "pages": pages}

    def element(self, depth):
        pick, number = self.random.choice, self.count
        self.count += 1
        tag = pick(["div"] * 6 + ["button", "h2"]) if depth else "div"
        classes = " ".join(self.random.sample(NAMES, 2) + ["hidden"] * (self.random.random() < 0.1))
        inside = "".join(self.element(depth + 1) for _ in range(pick([0, 1, 2]) * (depth < 2 and tag == "div")))
        return f'<{tag} id="e{number}" class="{classes}">\n{inside or "text"}</{tag}>\n'

    def value(self, name):
        return self.random.choice(VALUES[name]).format(n=self.random.randint(1, 9))

    def selector(self):
        shapes = [".{0}"] * 6 + [".{0} .{1}", ".{0} > .{1}", ".light .{0}", ":root:not(.light) .{0}", ".{0} + .{1}"]
        shapes += [".{0}:has(.{1})", ".{0}::before", ".{0}, .{1}", ".{0}:first-child", "body"]
        return self.random.choice(shapes).format(*self.random.sample(NAMES, 2))

    def rule(self):
        names = self.random.sample(sorted(VALUES), self.random.randint(1, 3))
        lines = "".join(
            f"  {name}: {self.value(name)}{' !important' * (self.random.random() < 0.05)};\n" for name in names
        )
        rule = f"{self.selector()} {{\n{lines}}}\n"
        return f"{self.random.choice(GROUPS)} {{\n{rule}}}\n\n" if self.random.random() < 0.3 else f"{rule}\n"

    def edit(self):
        """Makes one edit. Returns its kind, its file, and the lines that may fairly be blamed for it."""
        kinds = ["value"] * 5 + ["selector", "move", "delete", "remove", "add", "token", "media", "keyframes"]
        kind = self.random.choice([*kinds, "layers", "links", "markup", "typo"])
        file = {"token": "tokens.css", "keyframes": "tokens.css", "layers": "tokens.css"}.get(kind)
        file = "index.html" if kind in ("links", "markup") else file or f"{self.random.choice('abc')}.css"
        before = self.files[file]
        opener, closer = self.holders.get(file, ("", ""))
        edited = getattr(self, f"_{kind}")(before.removeprefix(opener).removesuffix(closer))
        after = self.files[file] = self.held(file, edited)
        old, new = before.split("\n"), after.split("\n")
        head = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        tail = next((n for n, (a, b) in enumerate(zip(old[::-1], new[::-1], strict=False)) if a != b), 0)
        first, last = head + 1, max(head + 1, len(new) - tail)
        # What is gone is blamed on its rule or on what took its place; a typo swallows the lines after it.
        slack = {"delete": (5, 0), "remove": (2, 2), "move": (2, 2), "add": (2, 2), "typo": (6, len(new))}.get(
            kind, (0, 0)
        )
        return kind, file, range(first - slack[0], last + slack[1] + 1)

    def _one(self, pattern, text, replacement):
        matches = list(re.finditer(pattern, text, re.M))
        match = self.random.choice(matches) if matches else None
        return text[: match.start()] + replacement(match) + text[match.end() :] if match else text

    def _value(self, text):
        return self._one(rf"^  ({'|'.join(VALUES)}): .*;", text, lambda m: f"  {m[1]}: {self.value(m[1])};")

    def _selector(self, text):
        return self._one(r"^[.:].* \{$", text, lambda _: f"{self.selector()} {{")

    def _delete(self, text):
        return self._one(r"^  .*;\n", text, lambda _: "")

    def _media(self, text):
        return self._one(r"^@.* \{$", text, lambda _: f"{self.random.choice(GROUPS)} {{")

    def _token(self, text):
        text_for = {"ink": "#{n}a{n}", "paper": "#{n}{n}b", "space": "{n}px", "gutter": "{n}%"}
        return self._one(
            r"--(ink|paper|space|gutter): [^;]*",
            text,
            lambda m: f"--{m[1]}: {text_for[m[1]].format(n=self.random.randint(1, 9))}",
        )

    def _keyframes(self, text):
        return re.sub(r"opacity: [\d.]+", f"opacity: 0.{self.random.randint(1, 9)}", text)

    def _layers(self, text):
        return f"@layer {', '.join(self.random.sample(['one', 'two'], 2))};\n" + re.sub(r"@layer.*\n", "", text)

    def _markup(self, text):
        return self._one(r'class="c\d', text, lambda _: f'class="{self.random.choice(NAMES)}')

    def _typo(self, text):
        return self._one(r";$", text, lambda _: self.random.choice(["", "; /*", "; }", " (", ' "', "; .x {"]))

    def _shuffled(self, items, extra=None, is_kept=True):
        moved = extra or items.pop(self.random.randrange(len(items)))
        items.insert(self.random.randint(0, len(items)), moved if is_kept else "")
        return "".join(items)

    def _blocks(self, text):
        return re.findall(r"(?s).+?(?:\n\n|\Z)", text) or [""]

    def _move(self, text):
        return self._shuffled(self._blocks(text))

    def _remove(self, text):
        return self._shuffled(self._blocks(text), is_kept=False)

    def _add(self, text):
        return self._shuffled(self._blocks(text), self.rule())

    def _links(self, text):
        lines = text.splitlines(keepends=True)
        return lines[0] + self._shuffled(lines[1:5]) + "".join(lines[5:])
