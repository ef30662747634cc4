import cssselect2
import pytest

from tiebreak.cascade.overlap import covers
from tiebreak.cascade.selector_parser import parse_selector

PLAIN = [
    "*",
    "a",
    ".a.a",
    "#a > .b + c ~ d",
    "[a=b]",
    "a:not(#b, .c)",
    ":is(a, #b) c",
    ":where(#a) b",
    "a::before",
    "a:has(> #b)",
]
ODD = [
    "a >",
    "> a",
    "a..b",
    "#1",
    "a::before b",
    "a:not()",
    ":is()",
    ":has(:has(a))",
    "::-moz-x",
    "::-webkit-x",
    "a:nth-child(n of)",
]
ODD += [
    "[a=1]",
    "[a=b s]",
    "[a=b i]",
    "*|a",
    "x|a",
    "a::before:hover",
    ":not(::after)",
    "a b*",
    ":nth-of-type(1 of a)",
    ":lang()",
]


@pytest.mark.parametrize("text", PLAIN)
def test_specificity_agrees_with_cssselect2(text):
    assert parse_selector(text).specificity == cssselect2.compile_selector_list(text)[0].specificity


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (":nth-child(2 of .a)", (0, 2, 0)),
        (":host(.a)", (0, 2, 0)),
        ("::slotted(#a)", (1, 0, 1)),
        ("a:BEFORE", (0, 0, 2)),
    ],
)
def test_specificity_where_cssselect2_has_none_or_errs(text, expected):
    assert parse_selector(text).specificity == expected


def test_validity_agrees_with_chromium(run, oracle):
    script = "(all) => all.map((text) => { const s = new CSSStyleSheet(); s.replaceSync(text + '{}'); return s.cssRules.length > 0 })"
    expected = dict(zip(PLAIN + ODD, run(oracle.page.evaluate(script, PLAIN + ODD)), strict=True))
    assert {text: parse_selector(text) is not None for text in expected} == expected


@pytest.mark.parametrize(
    ("one", "other"), [("A.b.c", "a.c.b"), (".\\61", ".a"), ("a>b", "a  >  b"), ("li:nth-child(1)", "li:first-child")]
)
def test_spellings_of_one_selector_are_equal(one, other):
    assert parse_selector(one) == parse_selector(other)


@pytest.mark.parametrize(
    ("wide", "narrow", "expected"),
    [
        (".a", ".x .a.b", True),
        (".a .b", ".a > .x + .b", True),
        (".a > .b", ".a .b", False),
        (".a .c", ".a + .b .c", False),
        (".a ~ .b", ".a + .x + .b", True),
        (":is(.a, .b)", ".b", True),
        (".a", ":is(.a, .b)", False),
        (":not(.a.b)", ":not(.a)", True),
        (":not(.a)", ":not(.a.b)", False),
        ("[a^=b]", "[a=bc]", True),
        (".a", ".a::before", False),
    ],
)
def test_covering(wide, narrow, expected):
    assert covers(parse_selector(wide), parse_selector(narrow)) is expected
