import random

import pytest
import tinycss2

from tests.support.cascades import Generator
from tiebreak.cascade.syntax import parse_sheet
from tiebreak.cascade.text import Lines, common_ends

NOISE = ["{", "}", ";", "/*", "*/", '"', "'", "(", ")", "[", "\\", "url(", "\r\n", "@", ":", ",", "é😀", "!", "\f", " "]


def outline(sheet):
    return [
        (
            sheet.span(rule.place),
            [b.selector for b in rule.branches],
            [(d.text, sheet.span(d.place)) for d in rule.declarations],
        )
        for block in sheet.blocks
        for rule in block.rules
    ]


def declarations(text):
    sheet = parse_sheet(text, "a.css")
    return [
        (d.text, text[(s := sheet.span(d.place)).start : s.end])
        for b in sheet.blocks
        for r in b.rules
        for d in r.declarations
    ]


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("a{COLOR : red ! IMPORTANT }", [("color: red !important", "COLOR : red ! IMPORTANT")]),
        ('a{content:"};";top:0', [('content: "};"', 'content:"};"'), ("top: 0", "top:0")]),
        ("a{background:url(a;}'.png)}", [("background: url(a;}'.png)", "background:url(a;}'.png)")]),
        ("a{--X: b {c:d};}", [("--X: b {c:d}", "--X: b {c:d}")]),
        ("a{/*}*/top/**/:0/* x */;}", [("top: 0", "top/**/:0")]),
        ("a{b:hover{top:0}}", [("top: 0", "top:0")]),
        ("a{*zoom:1;c\\6flor:red}", [("color: red", "c\\6flor:red")]),
        ("\ufeffa{top:0}", [("top: 0", "top:0")]),
        ("a,:nonsense{top:0}", []),
        ("a{top:0};b{left:0}", [("top: 0", "top:0")]),
    ],
)
def test_declarations_and_their_exact_text(css, expected):
    assert declarations(css) == expected


@pytest.mark.parametrize("seed", range(40))
def test_edited_text_parses_as_fresh_text_does_and_splits_as_tinycss2_does(seed):
    rng, text = random.Random(seed), Generator(seed).sheet()
    sheet = parse_sheet(text, "a.css")
    for _ in range(15):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(NOISE) + text[at + rng.choice([0, 0, 1, 9]) :]
        sheet = parse_sheet(text, "a.css", previous=sheet)
        assert outline(sheet) == outline(parse_sheet(text, "a.css"))
        assert "".join(block.text for block in sheet.blocks) == text
        theirs = tinycss2.parse_stylesheet(text, skip_comments=True, skip_whitespace=True)
        assert len(sheet.blocks) - len(theirs) in (0, 1)  # ours has a block for trailing space


def test_an_edit_keeps_the_other_blocks():
    before = parse_sheet("a{top:0}b{top:0}c{top:0}", "a.css")
    after = parse_sheet("a{top:0}b{top:10px}c{top:0}", "a.css", previous=before)
    assert [old is new for old, new in zip(before.blocks, after.blocks, strict=True)] == [True, False, True]


@pytest.mark.parametrize("css", ["a{" * 5000, "a,b{" + "& &,& + &{" * 40, "@media all{" * 5000])
def test_nesting_past_the_limits_is_refused_with_a_reason(css):
    [(_, reason)] = parse_sheet(css, "a.css").blocks[0].refusals
    assert "nest" in reason


@pytest.mark.parametrize("value", ["9" * 5000, "(" * 5000, "rgb(" * 900, "rgb()", "hsl(1e999 0 0)"])
def test_hostile_values_and_selectors_do_not_raise(value):
    sheet = parse_sheet(f"b{{top:0}}a:nth-child({value}){{}}a{{z-index:{value}}}", "a.css")
    assert [d.longhands for b in sheet.blocks for r in b.rules for d in r.declarations if d.longhands] == [{"top": "0"}]


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 7), ("utf-16", 4), ("utf-32", 3)])
def test_positions_count_the_clients_units(encoding, column):
    lines = Lines("x\r\né😀\fz\n", encoding)
    assert lines.position(6) == (1, column)
    assert lines.offset(1, column) == 6
    assert lines.offset(0, 99) == 1


def test_common_ends_never_overlap():
    assert common_ends("aaa", "aaaa") == (3, 0)
    assert common_ends("x" * 100_000 + "a-z", "x" * 100_000 + "b-z") == (100_000, 2)
