"""Fuzzes one of our parsers: python -m benchmarks.fuzz selectors|conditions|reports|projects [SECONDS]

Needs atheris: `uv sync --group fuzz`. An input that fails is left in .tools/fuzz/; give its path to run it again.
"""

import re
import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tiebreak", "tinycss2"]):
    from tests.support.cascades import CONDITIONS, Generator
    from tests.support.projects import DATA, ROOT, analyse, findings
    from tests.support.refactorings import Tangle, fixed, offered
    from tiebreak.capture.bench import benches
    from tiebreak.capture.errors import Failure
    from tiebreak.capture.shifts.findings import Placer, Report
    from tiebreak.capture.shifts.locate import Locator
    from tiebreak.capture.shifts.readers.report import read_report
    from tiebreak.cascade.file_order import FileOrder
    from tiebreak.cascade.logic import example, implies
    from tiebreak.cascade.overlap import covers
    from tiebreak.cascade.refactor.sections import proposed_cuts
    from tiebreak.cascade.selector_parser import parse_selector
    from tiebreak.cascade.selectors import serialize
    from tiebreak.cascade.syntax import parse_sheet

PROJECT = analyse(Generator(1).project() | {"a.tsx": '<Box id="a" data-block="b"><p className="a"/></Box>'})


def rules_of(text):
    return list(parse_sheet(text, "a.css").rules)


def selectors(text):
    for branch in (branch for rule in rules_of(f"{text}{{{text}{{}}}}") for branch in rule.branches):
        covers(branch.selector, branch.selector)
        PROJECT.subjects.matcher.matches(branch.selector)
        if branch.selector.size < 100 and (again := parse_selector(serialize(branch.selector))):
            benches(serialize(again))


def conditions(text):
    for name in ("media", "supports", "container", "scope", "layer", "import 'a'"):
        for rule in rules_of(f"@{name} {text}{{a{{}}}}"):
            example(rule.condition)
            implies(rule.condition, rule.condition)


def reports(text):
    with suppress(Failure):
        placer = Placer(Locator(PROJECT.sources, ["index.html", "a.tsx"]), {})
        list(placer.findings(Report("report", read_report("report", text), None)))


def projects(text):
    """A page, a script and sheets, with a form feed between them."""
    names = ("a.css", "b.css", "index.html", "a.tsx")
    files = {"index.html": "<link rel=stylesheet href=a.css><link rel=stylesheet href=b.css><p class='a b'>"}
    analysis = analyse(files := files | dict(zip(names, text.split("\f"), strict=False)))
    findings(analysis), offered(analysis), fixed(files), FileOrder(analysis)
    for sheet in analysis.index.sheets.values():
        proposed_cuts(sheet)


def seeds(target):
    if target is reports:
        paths = (path for path in (DATA / "shifts").rglob("*") if "reports" in path.parts and path.is_file())
        return [path.read_text("utf-8")[:20_000] for path in paths]
    if target is conditions:
        more = ["a (width > 1px) and style(--a: 1)", "(1/2 < aspect-ratio)", "(.a) to (b)", "layer(a) supports(top: 0)"]
        return [re.sub(r"@\w+ ", "", each) for each in CONDITIONS] + more
    if target is selectors:
        return [Generator(seed).selectors(nested=seed % 2) for seed in range(200)]
    values = "a{font:1px/2 a;background:url(a) 0 0/1px red;color:rgb(1 2 3);--a:{b};transition:a 1s,b}@keyframes a{to{top:0}}"
    page = "{% if a %}<style>a{top:0}</style>{% else %}<?php if(a){ ?><p style='top:0' class=a>{% endif %}"
    script = "import './a.css';a.classList.add('b');<p className={`a ${b?'c':''}`}/>"
    return [
        "\f".join((Tangle(seed).rule() + Tangle(seed).rule(), values, page, script)[: seed % 4 + 1])
        for seed in range(60)
    ]


def main(name, argument="600"):
    target, folder = globals()[name], ROOT / ".tools/fuzz" / name
    folder.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(seeds(target)):
        (folder / f"seed-{number}").write_text(text, "utf-8")
    options = [argument] if Path(argument).is_file() else [str(folder), f"-max_total_time={argument}"]
    options += ["-timeout=10", f"-max_len={20_000 if target is reports else 1_000}", f"-artifact_prefix={folder}-"]
    atheris.Setup([sys.argv[0], *options], lambda data: target(data.decode("utf-8", "replace")))
    atheris.Fuzz()


main(*sys.argv[1:])
