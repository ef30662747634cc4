#!/usr/bin/env python3
"""Write a site as large and as tangled as a real hand-written app, with its inventory.

    python make_site.py OUT [--seed N] [--scale X] [--files N]

Scale 1 is about 1 MB of CSS in 6,500 rules, an app page of 2,000 elements, and an
inventory of 676 elements x 24 variants x 122 properties. `--files 1` gives one monolith.
"""

import argparse
import itertools
import json
import random
from pathlib import Path

SIDES = ("top", "right", "bottom", "left")
PROPERTIES = [
    *(f"{box}-{side}" for box in ("margin", "padding") for side in SIDES),
    *(f"border-{side}-{part}" for side in SIDES for part in ("width", "style", "color")),
    *(f"border-{v}-{h}-radius" for v in ("top", "bottom") for h in ("left", "right")),
    *(f"{limit}-{axis}" for limit in ("min", "max") for axis in ("width", "height")),
    *(
        f"{group}-{part}"
        for group, parts in {
            "align": "content items self",
            "animation": "delay direction duration fill-mode iteration-count name play-state timing-function",
            "background": "attachment blend-mode clip color image origin position repeat size",
            "flex": "basis direction grow shrink wrap",
            "font": "family size stretch style variant-numeric weight",
            "justify": "content items self",
            "outline": "color offset style width",
            "overflow": "wrap x y",
            "text": "align decoration-color decoration-line decoration-style indent overflow shadow transform",
            "transition": "delay duration property timing-function",
            "-webkit": "box-orient line-clamp user-select",
        }.items()
        for part in parts.split()
    ),
    *"""accent-color appearance backdrop-filter box-shadow box-sizing caret-color clear clip-path color
    column-gap content cursor direction display filter float grid-auto-flow hyphens isolation
    letter-spacing line-height list-style-type mix-blend-mode opacity order pointer-events position
    resize row-gap touch-action vertical-align visibility white-space will-change word-break
    word-spacing writing-mode z-index""".split(),
]
VALUES = {
    "display": ["flex", "flex", "block", "inline-flex", "grid"],
    "color": ["var(--ink)", "var(--tone-{n})", "color-mix(in srgb, var(--ink) {n}0%, transparent)"],
    "background": ["var(--paper)", "none", "color-mix(in srgb, var(--tone-{n}) {n}%, var(--paper))"],
    "border": ["1px solid var(--tone-{n})", "none"],
    "border-color": ["var(--tone-{n})", "#{n}{n}a"],
    "border-radius": ["{n}px", "50%"],
    "padding": ["{n}px 1{n}px", "var(--space)", "0.{n}em"],
    "padding-left": ["{n}px"],
    "margin": ["0 auto", "{n}px 0", "0 {n}%"],
    "margin-top": ["{n}px", "calc(var(--space) * {n})"],
    "font-size": ["1{n}px", "0.9{n}em", "0.8{n}rem"],
    "font-weight": ["{n}00"],
    "gap": ["{n}px"],
    "align-items": ["center", "flex-start"],
    "flex": ["{n}", "0 0 auto"],
    "width": ["{n}0%", "{n}2px"],
    "max-width": ["{n}0vw", "{n}00px"],
    "opacity": ["0.{n}"],
    "position": ["relative", "absolute"],
    "overflow": ["hidden", "auto"],
    "cursor": ["pointer", "default"],
    "transition": ["opacity 0.{n}s, color 0.{n}s", "background 0.{n}s"],
}
CONDITIONS = [
    *(f"@media (max-width: {width}px)" for width in (480, 600, 768, 768, 768, 820)),
    "@media (min-width: 769px)",
    "@media (hover: none)",
    "@media (prefers-color-scheme: light)",
    "@container (max-width: 420px)",
]
PARTS = "header body item title button icon label row footer".split()


def block(rng, selector, indent=""):
    lines = [
        f"{indent}  {name}: {rng.choice(VALUES[name]).format(n=rng.randint(1, 9))}"
        f"{' !important' if rng.random() < 0.06 else ''};\n"
        for name in rng.sample(sorted(VALUES), rng.randint(1, 8))
    ]
    if rng.random() < 0.01:
        lines.append(f"{indent}  animation: appear 0.3s ease;\n")
    return f"{indent}{selector} {{\n{''.join(lines)}{indent}}}\n"


def tokens():
    def tones(shade):
        return "".join(f"  --tone-{n}: hsl({n * 40} 50% {shade}%);\n" for n in range(1, 10))

    return (
        f":root {{\n  --ink: #eee;\n  --paper: #111;\n  --space: 8px;\n{tones(60)}}}\n"
        f":root.light {{\n  --ink: #111;\n  --paper: #fff;\n{tones(35)}}}\n"
        ":root.density-compact {\n  --space: 4px;\n  font-size: 13px;\n}\n"
        ":root.density-spacious {\n  --space: 12px;\n  font-size: 18px;\n}\n"
        "* {\n  box-sizing: border-box;\n}\n"
        "body {\n  color: var(--ink);\n  font-family: BlinkMacSystemFont, sans-serif;\n}\n"
        "section {\n  container-type: inline-size;\n}\n"
        ".hidden {\n  display: none !important;\n}\n"
        "@keyframes appear {\n  from { opacity: 0; }\n}\n"
    )


def rules(rng, widgets):
    """Return the top-level blocks, and the plain selectors that are declared again."""
    blocks, plain = [], []
    for widget in widgets:
        own = [f".{widget}", *(f".{widget}-{part}" for part in PARTS)]
        chains = [f"{own[0]} {s}" for s in rng.sample(own[1:], 3)] + [f"#{widget} > {own[1]}", f"{own[5]}.active"]
        others = [f"{own[5]}:hover", f"{own[6]}::before", f"{own[3]}:not(.active)", f"{own[7]}, {own[4]}"]
        themed = [f":root.light {own[0]}"] if rng.random() < 0.2 else []
        plain += own + chains
        blocks += [block(rng, selector) for selector in own + chains + others + themed]
    again = rng.sample(plain, len(plain) // 7)
    for selector in again:
        if rng.random() < 0.5:
            text = block(rng, selector)
        else:
            text = f"{rng.choice(CONDITIONS)} {{\n{block(rng, selector, '  ')}}}\n"
        blocks.insert(rng.randrange(len(blocks)), text)
    return blocks, again


def section(rng, widget, hidden):
    def part(name):
        extra = rng.choice(["", "", "", " active", f" {widget}-{rng.choice(PARTS)}"])
        return f'  <div class="{widget}-{name}{extra}"><span>{name} of {widget}</span></div>\n'

    classes = widget + (" hidden" if hidden else "")
    return f'<section id="{widget}" class="{classes}">\n{"".join(map(part, PARTS))}</section>\n'


def document(head, body):
    return f'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n{head}</head>\n<body>\n{body}</body>\n</html>\n'


def variants():
    screens = {"desktop": (1440, 900), "laptop": (820, 1000), "tablet": (768, 1024), "phone": (390, 844)}
    return [
        {
            "name": f"{screen}-{theme}-{density}",
            "width": width,
            "height": height,
            "touch": width < 800,
            "theme": theme,
            "density": density,
            "colorScheme": theme,
        }
        for (screen, (width, height)), theme, density in itertools.product(
            screens.items(), ("dark", "light"), ("comfortable", "compact", "spacious")
        )
    ]


def site(rng, scale, count):
    widgets = [f"feature-panel{n}" for n in range(round(320 * scale))]
    blocks, again = rules(rng, widgets)
    blocks.insert(0, tokens())
    size = -(-len(blocks) // count)
    files = {f"static/css/{n:02}.css": "\n".join(blocks[n * size : (n + 1) * size]) for n in range(count)}
    links = "".join(f'<link rel="stylesheet" href="/{path}?v=1">\n' for path in files)
    shown = widgets[: len(widgets) // 3]
    files["static/index.html"] = document(links, "".join(section(rng, w, n % 2) for n, w in enumerate(shown)))
    inline = f"<style>\n{tokens()}{''.join(blocks[1:40])}</style>\n"
    files["static/login.html"] = document(inline, "".join(section(rng, w, False) for w in widgets[:12]))
    files["tests/css_snapshot/bench.html"] = document("", "")

    def elements(names):
        roots = [{"key": tag, "selector": tag, "custom": True} for tag in ("html", "body")]
        return roots + [{"key": w, "selector": f"#{w} .{w}-button", "unhide": True} for w in names]

    files["tests/css_snapshot/inventory.json"] = json.dumps(
        {
            "properties": PROPERTIES,
            "variants": variants(),
            "pages": [
                {"name": "app", "url": "/static/index.html", "elements": elements(shown[: round(74 * scale)])},
                {"name": "login", "url": "/static/login.html", "elements": elements(widgets[:12])},
                {
                    "name": "bench",
                    "url": "/tests/css_snapshot/bench.html",
                    "stylesheetsFrom": "/static/index.html",
                    "bench": again[: round(586 * scale)],
                },
            ],
        },
        indent=1,
    )
    return files


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--files", type=int, default=21)
    args = parser.parse_args()
    for name, text in site(random.Random(args.seed), args.scale, args.files).items():
        (args.out / name).parent.mkdir(parents=True, exist_ok=True)
        (args.out / name).write_text(text, "utf-8")


if __name__ == "__main__":
    main()
