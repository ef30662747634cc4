from collections import Counter

import pytest

from tests.support.projects import analyse, files_of
from tests.support.refactorings import fixed, offered, try_edits
from tiebreak.cascade.file_order import FileOrder
from tiebreak.cascade.refactor.patches import applied, patches
from tiebreak.cascade.refactor.urls import rebased

LINKS = "<!doctype html><link rel=stylesheet href=a.css><link rel=stylesheet href=b.css>"


def edits(project, word):
    analysis = analyse(project)
    return [each for each in offered(analysis) if each.title.startswith(word)], analysis


def made(project, word):
    [first, *_], analysis = edits(project, word)
    assert not first.safety.obstacle
    return applied(patches([first]), analysis.sources.text)


def test_no_edit_offered_as_safe_changes_a_style_in_chromium(run, oracle):
    results = [run(try_edits(oracle, seed)) for seed in (*range(40), 71, 96)]
    assert [fault for _, faults in results for fault in faults] == []
    tally = sum((tally for tally, _ in results), Counter())
    assert min(tally[kind] for kind in ("remove", "merge", "move", "fix", "disabled", "move (known markup)")) > 5


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (".a {\n  top: 0;\n  left: 0;\n}\n\n.a b { }\n.a, .b { top: 1px }", ".a {\n  left: 0;\n}\n\n.a b { }\n.a, .b { top: 1px }"),
        (".a { top: 0; /* why */ top: 1px }", ".a { /* why */ top: 1px }"),
        ("i {}\r\n\r\n@media print {\r\n  .a { top: 0 }\r\n}\r\n\r\n.a { top: 1px }\r\n", "i {}\r\n\r\n.a { top: 1px }\r\n"),
        ("@media print{.a{top:0}.b{top:0}}.a,.b{top:1px}", ".a,.b{top:1px}"),
        ("@layer x { .a { top: 0 } }\n.a { top: 1px }", "@layer x { }\n.a { top: 1px }"),
        (".a {\n  /* why */\n  top: 0;\n}\n.a, i { top: 1px }", ".a {\n  /* why */\n}\n.a, i { top: 1px }"),
        (".a {\n\ttop: 0\n}\n\n/* why */\n.a { left: 0; right: 0; /* so */ }\n", ".a {\n\ttop: 0;\n\t/* why */\n\tleft: 0;\n\tright: 0; /* so */\n}\n"),
        (".a{top:0}i{top:1px}.a{left:0}", ".a{top:0;left:0}i{top:1px}"),
        (".a { top: 0 }\n/* ===== Next ===== */\n.a {\n  top: 0;\n  left: 0;\n}\n", ".a { top: 0; left: 0 }\n/* ===== Next ===== */\n"),
        (".a { left: 0 }\n.b { top: 1px }\n.a { top: 0 }\n", ".b { top: 1px }\n.a { left: 0; top: 0 }\n"),
        (".a{top:0}.a{left:0}.a{right:0}.a{bottom:0}", ".a{top:0;left:0;right:0;bottom:0}"),
        (".a { top: 0 }\n.a { &:hover { top: 1px } }", ".a { top: 0; &:hover { top: 1px } }\n"),
    ],
)  # fmt: skip
def test_fixes_keep_comments_and_formatting(before, after):
    assert fixed({"a.css": before}) == {"a.css": after}


@pytest.mark.parametrize(
    ("between", "verdict"),
    [
        (".b { top: 1px; left: 1px }", "doubtful"),
        (".c { top: 1px; left: 1px }", '.c (a.css:2) is in the way: both set left on <p class="a c">'),
        (".a:where(.z) { inset-inline: 1px; top: 1px }", "is in the way: both set left on"),
        (".b { -moz-top: 1px; -moz-left: 1px }", "doubtful"),
        (".b:-moz-focusring { top: 1px; left: 1px }", "Chromium drops it, but it may apply elsewhere"),
        ("@tailwind utilities;", "@tailwind utilities (a.css:2) is in the way"),
        (".c { top: 0px; left: 0em }", "safe"),
        (".c { top: 1px !important; left: 1px !important }", "safe"),
        ("p.c { top: 1px; left: 1px }", "safe"),
        (".c::before, ::-moz-selection { top: 1px; left: 1px }", "safe"),
        (":not(.a) { top: 1px; left: 1px }", "safe"),
        ("@layer x { .c { top: 1px; left: 1px } }", "safe"),
        ("@font-face { font-family: x }", "safe"),
    ],
)
def test_a_merge_is_safe_only_if_nothing_between_can_tie(between, verdict):
    files = {
        "index.html": '<link rel=stylesheet href=a.css><p class="a c">',
        "a.css": f".a {{ top: 0 }}\n{between}\n.a {{ left: 0 }}",
    }
    found = edits(files, "Merge")[0][0]
    assert verdict in (
        found.safety.obstacle or ("doubtful" if "safe only for the known markup" in found.title else "safe")
    )
    assert (fixed(files)["a.css"].count(".a {") == 1) == (verdict == "safe")


@pytest.mark.parametrize(
    ("more", "obstacle"),
    [
        ({"b.html": "<link rel=stylesheet href=b.css><p class=a>"}, "b.html loads b.css but not a.css"),
        ({"b.html": "<link rel=stylesheet href=b.css><link rel=stylesheet href=a.css>"}, "in both orders"),
        (
            {"index.html": LINKS.replace("href=b", "href=//cdn.invalid/x.css><link rel=stylesheet href=b")},
            "loads between",
        ),
        ({"index.html": LINKS.replace("href=b.css", "href=b.css media=print")}, "different conditions"),
        ({"index.html": LINKS.replace("href=b.css", "href=b.css integrity=sha256-x")}, "integrity hash"),
        ({"b.css": ".a { left: 0"}, "ends inside a rule"),
        ({"b.css": ".a { left: calc(0 }"}, "ends inside a rule"),
        ({"b.css": '.a { left: 0 } @import "a.css";'}, "an @import that browsers ignore"),
    ],
)
def test_what_forbids_a_merge_across_files(more, obstacle):
    files = {"index.html": LINKS, "a.css": ".a { top: 0 }", "b.css": ".a { left: 0 }"}
    assert fixed(files)["b.css"] == ""
    assert obstacle in edits(files | more, "Merge")[0][0].safety.obstacle
    assert fixed(files | more) == files | more


def test_a_fallback_for_a_longer_value_stays():
    files = {
        "a.css": "a { text-decoration: underline; text-decoration: underline dotted; overflow: auto; overflow: auto hidden }"
    }
    assert fixed(files) == files


def test_twins_for_other_browsers_are_not_merged():
    files = {
        "a.css": "i::-webkit-input-placeholder { top: 0 } i::placeholder { top: 0 } :is(a, :next) { top: 0 } a { left: 0 }"
    }
    assert fixed(files) == files


def test_a_moved_rule_takes_its_conditions_comments_and_urls():
    project = """
        --- index.html
        <link rel=stylesheet href=a.css><link rel=stylesheet href=deep/b.css>
        --- a.css
        @media print {
          i { top: 0 }

          /* why */
          .a { background: url(img/a.png) }
        }
        --- deep/b.css
        /*! licence */
        @layer x;

        /* about b */
        b { top: 0 }
    """
    found, analysis = edits(project, "Move this rule to the start of deep/b.css")
    assert applied(patches(found[1:2]), analysis.sources.text) == files_of("""
        --- a.css
        @media print {
          i { top: 0 }
        }
        --- deep/b.css
        /*! licence */
        @layer x;

        @media print {
          /* why */
          .a { background: url(../img/a.png) }
        }

        /* about b */
        b { top: 0 }
    """)


def test_a_move_may_not_rank_a_layer_or_change_what_a_token_points_at():
    files = {
        "index.html": LINKS,
        "a.css": "@layer x { i { top: 0 } }",
        "b.css": "@layer y, x; @layer y { b { top: 0 } }",
    }
    assert "first to name layer y" in edits(files, "Move this rule to the end of a.css")[0][0].safety.obstacle
    files = {
        "index.html": LINKS.replace("b.css", "d/b.css"),
        "a.css": "i { --u: url(a.png) }",
        "d/b.css": "b { mask: var(--u) }",
    }
    assert ["relative URL in --u" in each.safety.obstacle for each in edits(files, "Move")[0]] == [True, True]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a{b:url(x.png)}", "a{b:url(../x.png)}"),
        ("a{b:URL( 'parts/x y.png?v=1/../2#a' )}", "a{b:URL( 'x y.png?v=1/../2#a' )}"),
        ('a{b:image-set("x.png" 1x, url(../../y.png) type("image/png"))}', 'a{b:image-set("../x.png" 1x, url(../../../y.png) type("image/png"))}'),
        ('@import "x.css" layer(a);a{content:"x.png"}', '@import "../x.css" layer(a);a{content:"x.png"}'),
        ('a{b:url(#a) url(/x) url(data:a/b) url(//h/x) url("") "url(x)"} /* url(x) */', None),
    ],
)  # fmt: skip
def test_urls_follow_their_text_to_another_folder(before, after):
    assert rebased(before, "css/a.css", "css/parts/a.css") == (after or before)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("@media print {\n  .a { top: 0; left: 0 }\n}\n\n.a { top: 1px }\n", ".a { top: 1px }\n\n@media print {\n  .a { top: 0; left: 0 }\n}\n"),
        ("@media print{.a{top:0;left:0}}.b{left:1px}.a{top:1px}", "@media print{.a{left:0}}.b{left:1px}.a{top:1px}@media print{.a{top:0;}}"),
        (".a {\n  @media print { top: 0 }\n  top: 1px\n}", ".a {\n  top: 1px;\n  @media print { top: 0 }\n}"),
        ("@layer x {\n  @media print { .a { top: 0 } }\n  .a { top: 1px }\n}", "@layer x {\n  .a { top: 1px }\n  @media print { .a { top: 0 } }\n}"),
    ],
)  # fmt: skip
def test_an_override_moves_below_its_base_and_takes_along_only_what_is_safe(before, after):
    assert made({"a.css": before}, "Move") == {"a.css": after}
    assert "which changes top from 1px to 0 on .a in @media print" in edits({"a.css": before}, "Move")[0][0].title


def test_a_plain_repeat_is_no_override():
    assert edits({"a.css": ".a { top: 0 } .a { top: 1px }"}, "Move")[0] == []


def order_of(*sheets, body=""):
    names = [f"{'abc'[at]}.css" for at in range(len(sheets))]
    page = "".join(f"<link rel=stylesheet href={name}>" for name in names) + body
    return FileOrder(analyse({"index.html": page, **dict(zip(names, sheets, strict=True))}))


@pytest.mark.parametrize(
    ("sheets", "pairs"),
    [
        ([".a{top:0}", ".b{top:1px}", ".c{top:2px}"], ["ab"]),
        ([".a{top:0}", "/* tiebreak: intended */ .b{top:1px}"], ["ab"]),
        ([".a{top:0}", ".a{top:1px}", ".a{top:2px}"], ["ac", "bc"]),
        ([".a{top:0}", "p.b{top:1px}"], []),
        (["@keyframes k{to{top:0}}", "@keyframes k{to{top:1px}}"], ["ab"]),
        (["@layer x{.a{top:0!important}}", "@layer y{.b{top:1px!important}}"], ["ab"]),
        (["@layer x{.a{top:0}}", "@layer y{.c{top:1px}}"], []),
        (["@layer y, x;", "@layer x{.a{top:0}}", "@layer y{.b{top:1px}}"], ["ab"]),
    ],
)
def test_which_sheets_must_keep_their_order(sheets, pairs):
    order = order_of(*sheets, body='<p class="a b">')
    assert [first[0] + second[0] for first, second in order.pairs] == pairs
    assert all(order.reasons(pair) for pair in order.pairs)
    assert len(order.free_pairs()) + len(pairs) == len(sheets) * (len(sheets) - 1) // 2


def test_a_free_pair_says_whether_other_markup_could_bind_it():
    order = order_of(".a{top:0}", ".b{top:1px}", "i{top:2px}")
    assert [order.can_tie(pair) for pair in order.free_pairs()] == [True, False, False]
