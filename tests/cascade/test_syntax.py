import random
import re
from itertools import permutations

import pytest
import tinycss2

from tests.support.cascades import Generator
from tiebreak.cascade.edits import edits
from tiebreak.cascade.sheet import ANONYMOUS
from tiebreak.cascade.syntax import parse_sheet
from tiebreak.cascade.text import Lines, common_ends

NOISE = ["{", "}", ";", "/*", "*/", '"', "'", "(", ")", "[", "\\", "url(", "\r\n", "@", ":", ",", "é😀", "!", "\f", " "]
PIECES = [
    *["a{top:0}", "b{top:0}", "}", "\n"] * 4, "a{", "b{", "top:0;", "top:1px", ";", "*zoom:1", "\\", "\ufeff", "/**/",
    "@media print{", "@layer x{", "@layer{", "@layer y;", "@scope(a){", "@font-face{}", "/* tiebreak: intended */",
]  # fmt: skip


def outline(sheet):
    def named(layer):  # an anonymous layer by its place among the others
        return [anonymous.setdefault(name, len(anonymous)) if name.startswith(ANONYMOUS) else name for name in layer]

    def described(rule):
        branches = [(each.selector, each.text, sheet.span(each.place)) for each in rule.branches]
        declarations = [(each.text, each.intended, sheet.span(each.place)) for each in rule.declarations]
        where = rule.condition, rule.at_rules, named(rule.layer), rule.at_rule_place and sheet.span(rule.at_rule_place)
        return sheet.span(rule.place), branches, declarations, where, rule.intended

    anonymous = {}
    assert len({block.anchor for block in sheet.blocks}) == len(sheet.blocks)
    return [
        (start, block.size, block.lead, block.around.depth, block.skipped, [*map(described, block.rules)])
        for start, block in zip(sheet.starts, sheet.blocks, strict=True)
    ] + [named(link.layer) for link in sheet.links]


def declarations(text):
    sheet = parse_sheet(text, "a.css")
    return [(d.text, text[(s := sheet.span(d.place)).start : s.end]) for r in sheet.rules for d in r.declarations]


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("a{COLOR : red ! IMPORTANT }", [("color: red !important", "COLOR : red ! IMPORTANT")]),
        ('a{content:"};";top:0', [('content: "};"', 'content:"};"'), ("top: 0", "top:0")]),
        ("a{background:url(a;}'.png)}", [("background: url(a;}'.png)", "background:url(a;}'.png)")]),
        (
            "a{--x:@url(();});--y:#url(();})}",
            [("--x: @url(();})", "--x:@url(();})"), ("--y: #url(();})", "--y:#url(();})")],
        ),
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
        assert "".join(map(sheet.text_of, sheet.children())) == text
        theirs = tinycss2.parse_stylesheet(text, skip_comments=True, skip_whitespace=True)
        assert len(sheet.children()) - len(theirs) in (0, 1)  # ours has a block for trailing space


@pytest.mark.parametrize("seed", range(40))
def test_edits_at_any_depth_parse_as_fresh_text_does_and_keep_old_blocks_in_order(seed):
    rng = random.Random(seed)
    pieces = rng.choices(PIECES, k=40)
    sheet = parse_sheet("".join(pieces), "a.css")
    for _ in range(60):
        for _ in range(rng.choice([1, 1, 2])):
            at = rng.randrange(len(pieces) + 1)
            pieces[at : at + rng.randrange(3)] = rng.choices([*PIECES, *pieces], k=rng.randrange(3))
        before, sheet = sheet, parse_sheet("".join(pieces), "a.css", previous=sheet)
        assert outline(sheet) == outline(parse_sheet(sheet.text, "a.css"))
        kept = set(before.blocks) & set(sheet.blocks)
        assert [each for each in before.blocks if each in kept] == [each for each in sheet.blocks if each in kept]


@pytest.mark.parametrize("pair", [*permutations(["a{}\ufeffb{}", "\ufeffb{}"])])
def test_an_edit_can_make_a_bom_first_or_no_longer_so(pair):
    edited = parse_sheet(pair[1], "a.css", previous=parse_sheet(pair[0], "a.css"))
    assert outline(edited) == outline(parse_sheet(pair[1], "a.css"))


@pytest.mark.parametrize("holder", ["", "@layer a {", "@layer {", "@media print { @scope (p) {", "p { top: 0;"])
@pytest.mark.parametrize(("old", "new"), [("b{top:0", "b{top:10px"), ("b{", "b b{"), ("b{top:0}", ""), ("/**/", " ")])
def test_an_edit_keeps_the_other_rules(holder, old, new):
    text = f"i{{}}/**/{holder}a{{top:0}}b{{top:0}}@media print{{c{{top:0}}}}" + "}" * holder.count("{")
    before = parse_sheet(text, "a.css")
    after = parse_sheet(text.replace(old, new), "a.css", previous=before)
    parsed = {rule.branches[0].text[-1] for rule in set(after.rules) - set(before.rules)}
    assert parsed <= {"p", "b" if "b" in old else "" if holder else "a"}
    assert after.links == before.links


@pytest.mark.parametrize("css", ["a{" * 5000, "a,b{" + "& &,& + &{" * 40, "@media all{" * 5000])
def test_nesting_past_the_limits_is_refused_with_a_reason(css):
    [(_, reason)] = filter(None, (block.refusal for block in parse_sheet(css, "a.css").blocks))
    assert "nest" in reason


@pytest.mark.parametrize("value", ["9" * 5000, "(" * 5000, "rgb(" * 900, "rgb()", "hsl(1e999 0 0)"])
def test_hostile_values_and_selectors_do_not_raise(value):
    sheet = parse_sheet(f"b{{top:0}}a:nth-child({value}){{}}a{{z-index:{value}}}", "a.css")
    assert [d.longhands for r in sheet.rules for d in r.declarations if d.longhands] == [{"top": "0"}]


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 7), ("utf-16", 4), ("utf-32", 3)])
def test_positions_count_the_clients_units(encoding, column):
    lines = Lines("x\r\né😀\fz\n", encoding)
    assert lines.position(6) == (1, column)
    assert lines.offset(1, column) == 6
    assert lines.offset(0, 99) == 1


def test_common_ends_never_overlap():
    assert common_ends("aaa", "aaaa") == (3, 0)
    assert common_ends("x" * 100_000 + "a-z", "x" * 100_000 + "b-z") == (100_000, 2)


def test_lines_after_an_edit_are_those_of_the_fresh_text():
    rng, lines = random.Random(1), Lines("")
    for _ in range(3000):
        at = rng.randint(0, len(lines.text))
        text = lines.text[:at] + "".join(rng.choices("a\r\n", k=rng.randrange(3))) + lines.text[at + rng.randrange(4) :]
        lines = Lines(text, earlier=lines)
        assert [*lines.starts] == [0, *(each.end() for each in re.finditer(r"\r\n?|\n", text))]


@pytest.mark.parametrize(("gone", "blamed"), [("a{top:0}", "b{top:1px}"), ("b{top:1px}", "}"), ("top:1px", "b")])
def test_what_is_deleted_inside_an_at_rule_is_blamed_on_its_own_place(gone, blamed):
    old = "@layer x {\ni{top:2px}\na{top:0}\nb{top:1px}\n}\nb{top:3px}"
    [edit] = edits(parse_sheet(old, "a.css"), parse_sheet(new := old.replace(gone, ""), "a.css"))
    assert new[edit.span.start : edit.span.end] == blamed
    assert abs(edit.span.start - old.index(gone)) <= 2
