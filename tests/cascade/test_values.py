import json
import random

import pytest

from scripts.value_grammar import Writer
from tests.support.projects import ROOT
from tiebreak.cascade.conditions import container, media, supports
from tiebreak.cascade.grammar import is_surely_valid
from tiebreak.cascade.logic import both, example, implies
from tiebreak.cascade.shorthands import expand

DECLARATIONS = """margin: 1px 2px 3px; border: thin solid #f60; border-left: 0; outline: none; flex: 1; flex: 0 0 25%; flex: none;
flex-flow: wrap column; font: italic bold 12px/1.5 georgia, serif; gap: 1px; list-style: none; text-decoration: underline red;
background: none; background: red right 1em center / 8px 9px no-repeat; background-position: bottom 1px left 2px; background: #fff url(/a.png) no-repeat right top / cover; white-space: pre; transition: opacity .2s ease-in 1s, color 1s;
transition: none; animation: spin 1s linear infinite; overflow: hidden auto; inset: 0; place-items: center; border-radius: 1px 2px;
max-width: 260; colr: red; color: 1px; display: -ms-flexbox; display: -webkit-box; width: -1px; padding: -1px; margin: 1px red;
background: -moz-linear-gradient(red, red); color: red\\9; box-shadow: 0 0 10 red; position: -webkit-sticky; color: #ggg; z-index: 1.5;
transition: -ms-transform 1s; font-feature-settings: "liga" 1; counter-reset: a 1; line-height: 2; margin: inherit 0; width: 1foo;
cursor: url(/a.png) 1 1, auto; fill: context-fill"""

COMPARE = """([name, value, longhands]) => {
  const [whole, parts] = [0, 1].map(() => document.body.appendChild(document.createElement("div")));
  whole.style.setProperty(name, value);
  for (const each in longhands) parts.style.setProperty(each, longhands[each]);
  const read = (node, each) => getComputedStyle(node).getPropertyValue(each);
  return [whole.style.length > 0, Object.keys(longhands).filter((each) => read(whole, each) !== read(parts, each))];
}"""


def test_longhands_and_dropped_values_agree_with_chromium(run, oracle):
    run(oracle.load({"index.html": "<!doctype html><body>"}))
    for text in DECLARATIONS.split(";"):
        name, value = (part.strip() for part in text.split(":", 1))
        longhands = expand(name, value)
        assert run(oracle.page.evaluate(COMPARE, [name, value, longhands])) == [bool(longhands), []], text


SUPPORTS = "(pairs) => JSON.stringify(JSON.parse(pairs).map(([name, value]) => CSS.supports(name, value)))"
EVERYDAY = """transform: scale(1px); transform: scale(1.1) rotate(0); width: calc(1px+2px); width: calc(100% - 2 * (1px + 1em));
width: calc(1 + 2px); width: 1px 2px; top: calc(2 / 1px); top: min(1px, 2%); top: clamp(1px, 2px); color: rgb(1, 2); color: rgb(1 2 3 / 50%);
color: rgba(1, 2, 3, .5); color: var(ink); color: var(--ink, var(paper)); color: var(--ink, red); padding: -1%; font-weight: 1200;
background: linear-gradient(top, red, blue); background: url("a.png") 0 0 / cover, linear-gradient(to top, red, #00f 2%);
background-image: -webkit-linear-gradient(top, red, blue); box-shadow: 1px red; box-shadow: inset 0 1px red, 0 0 0 2px blue;
transition: color -1s -1s; transition: color 1s -1s; animation: 1s spin linear infinite; display: block block; display: inline flex;
grid-template-columns: repeat(2 1fr); grid-template-columns: [a] repeat(auto-fit, minmax(9em, 1fr)); grid-template-areas: "a b" "c";
grid-template-areas: "a b" "b a"; grid-template-areas: "a a ." "a a b"; font-family: a,, b; font: 1em/2 Times New Roman, serif;
content: "a" attr(title); clip: rect(0, 0, 0, 0); filter: blur(-1px); -webkit-margin-end: 1rem; TOP: 1PX"""
TYPOS = ["", "-2px", "-2", "2.5", "-2%", "0", ",", "auto", "calc(1px + 2%)", "calc(1px+2px)", "calc(2 * 3)", "-1s"]


def verdicts(run, oracle, pairs):
    """Whether Chromium takes each, and whether we are sure that it does."""
    theirs = json.loads(run(oracle.page.evaluate(SUPPORTS, json.dumps(pairs))))
    return theirs, [bool(expand(name.lower(), value)) and is_surely_valid(name.lower(), value) for name, value in pairs]


def test_everyday_values_and_slips_are_told_apart_as_chromium_does(run, oracle):
    pairs = [tuple(part.strip() for part in text.split(":", 1)) for text in EVERYDAY.split(";")]
    theirs, ours = verdicts(run, oracle, pairs)
    assert dict(zip(pairs, ours, strict=True)) == dict(zip(pairs, theirs, strict=True))


def test_no_typo_in_a_generated_value_is_taken_for_valid(run, oracle):
    rng, writer = random.Random(1), Writer(json.loads((ROOT / "cascade/data/grammar.json").read_text())["productions"])
    names = [name for name in writer.productions if name[1] == "'"]
    written = [(name[2:-2], writer.random(name, rng)) for name in names * 12]
    theirs, ours = verdicts(run, oracle, written)
    valid = [pair for pair, is_taken in zip(written, theirs, strict=True) if is_taken]
    assert sum(a and b for a, b in zip(theirs, ours, strict=True)) > 0.9 * len(valid) > 3000
    mistyped = []
    for name, value in valid:
        words = value.split()
        words[(at := rng.randrange(len(words))) : at + rng.randint(0, 1)] = [rng.choice(TYPOS)]
        mistyped.append((name, " ".join(words).strip()))
    results = zip(mistyped, *verdicts(run, oracle, mistyped), strict=True)
    assert [pair for pair, is_taken, is_sure in results if is_sure and not is_taken] == []


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("color", "#F60", "rgb(255 102 0 / 100%)"),
        ("color", "Red", "hsl(0, 100%, 50%)"),
        ("top", "0", "0.0px"),
        ("width", "1in", "96PX"),
        ("font-weight", "bold", "700"),
        ("transition-delay", "200ms", ".2s"),
        ("opacity", "initial", "1"),
        ("font-family", '"Helvetica Neue"', "helvetica neue"),
    ],
)
def test_equal_values(name, one, other):
    assert expand(name, one) == expand(name, other) != {}


def test_names_keep_their_case_and_urls_their_folder():
    assert expand("animation-name", "Spin") != expand("animation-name", "spin")
    assert expand("background-image", "url(a.png)", "x") == expand("background-image", "url('../x/a.png')", "y")
    assert expand("background-image", "url(a.png)", "x") != expand("background-image", "url(a.png)", "y")


@pytest.mark.parametrize(
    ("one", "other", "can_meet"),
    [
        (media("(max-width: 640px)"), media("(min-width: 40em)"), True),
        (media("(width < 640px)"), media("(min-width: 40em)"), False),
        (media("(max-width: 767.98px)"), media("(768px <= width < 900px)"), False),
        (media("print"), media("screen and (hover)"), False),
        (media("not print"), media("(hover: none)"), True),
        (media("(prefers-reduced-motion)"), media("(prefers-reduced-motion: no-preference)"), False),
        (container("(width > 500px)"), container("(width < 400px)"), False),
        (container("a (width > 500px)"), container("b (width < 400px)"), True),
        (supports("(display: grid)"), supports("not (display: grid)"), False),
    ],
)
def test_whether_conditions_can_hold_together(one, other, can_meet):
    assert (example(both(one, other)) is not None) is can_meet


def test_implication_allows_for_fractions_of_a_pixel_and_for_old_browsers():
    assert implies(media("(max-width: 400px)"), media("screen, print and (width < 30em)"))
    assert not implies(media("all"), media("(max-width: 767px), (min-width: 768px)"))
    assert not implies(media("all"), supports("(display: grid)"))
