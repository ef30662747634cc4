"""Input that is far past what real projects bring, under a cap on memory and time."""

import json
import resource
import subprocess

import pytest

from tests.support.projects import TIEBREAK, write

MEMORY, SECONDS, MANY = 1 << 30, 15, 5_000
LINK = "<!doctype html><link rel=stylesheet href=a.css>"


def each(pattern, numbers=range(MANY)):
    return "".join(pattern.replace("N+1", str(number + 1)).replace("N", str(number)) for number in numbers)


def doubling(name, pattern, last):
    return {name.replace("N", str(n)): each(pattern, [n, n]) for n in range(40)} | {name.replace("N", "40"): last}


# Files, and what the refusal says. Without one, the input is simply analysed.
INPUTS = {
    "file": ({"a.css": b" " * (65 << 20)}, "larger than 64 MB"),
    "nesting": ({"a.css": "a{" * 100_000}, "nest more than 64 deep"),
    "held": ({"a.css": "@media all{" * 60 + "/*" + " " * (30 << 20) + "*/" + "}" * 60}, None),
    "brackets": ({"a.css": "a{top:" + "(" * 100_000 + ")" * 100_000 + "}"}, None),
    "expansion": ({"a.css": "a,b{" + "&&&,&&{" * 30 + "top:0" + "}" * 31}, "past 10,000 parts"),
    "imports": (doubling("N.css", '@import "N+1.css";', "p{top:0}") | {"a.css": '@import "0.css";'}, "5,000 sheets"),
    "redeclared": ({"a.css": each("p{top:Npx}")}, "more than 250 rivals"),
    "declarations": ({"a.css": "p{" + each("top:Npx;") + "}"}, "more than 250 rivals"),
    "widening": ({"a.css": each("@media (min-width:Npx){p{top:Npx}}")}, "50 different conditions"),
    "narrowing": ({"a.css": each("@media (max-width:Npx){p{top:Npx}}")}, "50 different conditions"),
    "layers": ({"a.css": each("@layer lN{p{top:Npx}}")}, "more than 250 rivals"),
    "keyframes": ({"a.css": each("@media (min-width:Npx){@keyframes a{to{top:Npx}}}")}, "for @keyframes a"),
    "list": ({"a.css": (each(".cN,") + "p{top:0}") * 2}, None),
    "siblings": (
        {"index.html": LINK + "<p>" * 30_000, "a.css": "p:nth-child(2n),p~p,:has(~p),p:nth-last-of-type(3n){top:0}"},
        None,
    ),
    "scopes": ({"index.html": LINK + "<div>" * 30, "a.css": "@scope (div){" * 30 + "div{top:0}" + "}" * 30}, None),
    "includes": (doubling("N.html", '<p>{% include "N+1.html" %}', "<p>"), "grows by over 100,000 pieces"),
    "template tags": ({"index.html": LINK + "{% a {{ a {# a <% a " * 20_000}, None),
    "script comments": ({"a.js": "/* a <!-- a import a <a <a <% " * 20_000}, None),
    "script braces": ({"a.jsx": "<a b={" * 50_000}, "braces nest more than 64 deep"),
    "class lists": ({"a.jsx": "<a className={f(" + "'a'," * 50_000 + ")}/>"}, "longer than 10,000"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


def capped_findings(root):
    command = [*TIEBREAK, "check", "--format", "json", "--no-cache"]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, preexec_fn=cap)
    assert result.returncode == 1, result.stderr
    return json.loads(result.stdout)["findings"]


@pytest.mark.parametrize("name", INPUTS)
def test_it_is_analysed_or_refused_and_other_files_keep_their_findings(tmp_path, name):
    files, refusal = INPUTS[name]
    found = capped_findings(write(tmp_path, {"index.html": LINK + "<p>", "other.css": "a{top:0;top:1px}"} | files))
    refusals = [
        each["message"] for each in found if each["code"] in ("past-limit", "unreadable-file", "unresolved-link")
    ]
    assert any(refusal in each for each in refusals) if refusal else not any("analysed" in each for each in refusals)
    assert [each["code"] for each in found if each["file"] == "other.css"] == ["dead-declaration"]


def test_a_sheet_that_every_component_imports_is_within_the_limits(tmp_path):
    parts = {f"{number}.css": '@import "tokens.css";' for number in range(1_000)}
    files = {"a.css": each('@import "N.css";', range(1_000)), "tokens.css": ":root{--a:0;--a:1}", **parts}
    assert [each["code"] for each in capped_findings(write(tmp_path, files))] == ["dead-declaration"]
