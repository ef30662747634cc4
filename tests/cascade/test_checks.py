import json
import re

import pytest

from tests.support.projects import DATA, analyse, check, findings

PAGE = '<!doctype html><link rel=stylesheet href=a.css><link rel=stylesheet href=b.css>\n<p class="note wide">'


def codes(a, b, page=PAGE, **more):
    found = findings(analyse({"index.html": page, "a.css": a, "b.css": b, **more}))
    return [(each.span.file, each.code) for each in found if each.code != "redeclared-selector"]


@pytest.mark.parametrize("folder", sorted((DATA / "cases").iterdir()), ids=lambda folder: folder.name)
def test_cases_checked_in_chromium(folder):
    case = json.loads((folder / "case.json").read_text())
    analysis = analyse({path.name: path.read_text() for path in folder.iterdir()})
    pairs = [
        {analysis.sources.where(finding.span), analysis.sources.where(rival.span)}
        for finding in findings(analysis)
        for rival in finding.related
        if rival.decided_by == "order"
    ]
    assert (
        pairs == [{f"{case[key]['file']}:{case[key]['line']}" for key in ("first", "second")}] * case["order_sensitive"]
    )


@pytest.mark.parametrize(
    ("value", "found"), [("calc(1px + 2px)", [("a.css", "dead-declaration")]), ("calc(1px+2px)", [])]
)
def test_a_value_that_the_browser_drops_neither_kills_nor_ties(value, found):
    assert codes(".note { top: 1px }", f".note {{ top: {value} }}") == found
    assert bool(codes(f".note {{ top: {value} }}", ".wide { top: 1px }")) == bool(found)


@pytest.mark.parametrize(
    ("frames", "differ"),
    [
        ("to { top: 2px }", True),
        ("to { top: 1px } entry 10% { top: 1px }", True),
        ("to { top: 1px; animation-timing-function: linear }", True),
        ("to { top: 2px; left: calc(1px+2px) }", True),
        ("to { top: 1px; top: calc(1px+2px) }", False),
        ("to { top: 1px; left: 0 !important }", False),
        ("to { top: 1px; transition: all 1s; animation-name: a; will-change: top }", False),
        ("100.0% { top: 1px }", False),
        ("to { top: 1px } 50%, 0 { top: 0 } 101% { top: 0 }", False),
    ],
)
def test_keyframes_of_one_name_tie_only_if_the_browser_would_play_them_differently(frames, differ):
    pair = "@keyframes k { to { top: 1px } }", f"@keyframes k {{ {frames} }}"
    assert codes(*pair) == codes(*pair[::-1]) == [("a.css", "order-sensitive")] * differ


def test_classes_that_share_an_element_tie():
    [finding] = check("""
        --- index.html
        <link rel=stylesheet href=a.css><link rel=stylesheet href=b.css><p class="note wide">
        --- a.css
        .note { margin: 0 }
        /*      ^^^^^^^^^ order-sensitive */
        --- b.css
        .wide { margin-left: 1em }
    """)
    assert finding.severity == "warning"
    assert (
        finding.message
        == 'margin-left on <p class="note wide"> (index.html:1) is 1em only because b.css loads after a.css'
    )


def test_an_override_above_its_base_is_dead_and_one_below_is_a_hint():
    dead, tie = check(
        """
        --- a.css
        @media (max-width: 600px) { .a { top: 0 } }
        /*                               ^^^^^^ dead-declaration */
        .a { top: 1px; left: 0 }
        /*             ^^^^^^^ order-sensitive */
        @media (max-width: 700px) { .a { left: 1px } }
        """,
        ignore=(),
    )
    assert (dead.severity, tie.severity) == ("warning", "hint")


def test_redeclaration_needs_the_same_conditions_and_one_page():
    check(
        """
        --- one.html
        <link rel=stylesheet href=a.css><link rel=stylesheet href=b.css>
        --- a.css
           .a, .b {} @media (max-width: 40em) { .c {} } .c {}
        --- b.css
           .b,.a {}
        /* ^^^^^ redeclared-selector */
        @media (width <= 640px) { .c {} }
        /*                        ^^ redeclared-selector */
        --- unused.css
        .c {}
        """,
        ignore=(),
    )


TIE, DEAD = [("a.css", "order-sensitive")], [("a.css", "dead-declaration")]


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (".note{top:0}", ".other{top:1px}", []),
        (".note{top:0}", ".wide{top:1px} p.note{top:2px}", []),
        (".note{top:0}", ".wide{top:1px} .note:hover{top:2px}", TIE),
        (".note:hover{top:0}", ".wide:hover{top:1px}", TIE),
        (".note:hover{top:0}", ".wide:not(:hover){top:1px}", []),
        (".note:focus{top:0}", ".wide:focus{top:1px}", []),
        (".note::placeholder{top:0}", ".wide::placeholder{top:1px}", []),
        ("a:visited{top:0}", "a:visited{top:1px}", DEAD),
        (".note{margin-left:0}", ".wide{margin-inline-start:1px}", TIE),
        ("p{direction:rtl}.note{margin-left:0}", ".wide{margin-inline-start:1px}", []),
        (".x{margin-left:0}", ".x{margin-inline-start:1px}", TIE),
        (".x{height:100vh;height:100dvh}", "", []),
        (".x{display:-webkit-box;display:flex}", "", []),
        (".x{color:red;color:blue}", "", DEAD),
        (".x{margin-top:1px;margin:0}", "", DEAD),
        (".x{margin:0;margin-top:1px}", "", []),
        (".x,.y{top:0}", ".x{top:1px}", TIE),
        (".x,.y{top:0}", ".x{top:1px}.y{top:2px}", DEAD),
        (".x{top:0}", "@media (width<5px){.x{top:1px}}@media (width>=5px){.x{top:2px}}", DEAD),
        (".x{top:0}", "@supports (display:grid){.x{top:1px}}", TIE),
        (".p .x{top:0}", ".x{top:1px!important}", DEAD),
        ("@layer a{.x{top:0}}", ".x{top:revert-layer}", []),
        (".x{&:hover{top:0}}", ".x:hover{top:1px}", DEAD),
        (".note{top:0}", ".wide{\n/* tiebreak: intended */\ntop:1px}", []),
        (".note{top:0; /* tiebreak: intended */\nleft:0}", ".wide{top:1px;left:1px}", TIE),
        (".x{top:0}", "/* tiebreak: intended, for print */ .x{top:1px}", []),
    ],
)
def test_pairs(a, b, expected):
    assert codes(a, b) == expected


def test_an_inline_style_hides_a_tie():
    assert codes(".note{top:0}", ".wide{top:1px}", PAGE.replace("<p", '<p style="top:2px"')) == []


def test_a_declaration_that_wins_on_another_page_is_not_dead():
    assert codes(".x{top:0}", ".x{top:1px}", **{"other.html": "<link rel=stylesheet href=a.css>"}) == TIE


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("a.jsx", 'const A = () => <i className="x y" />', TIE),
        ("a.jsx", 'const A = () => <i className={clsx("x", on && "y")} />', TIE),
        ("a.jsx", 'const A = () => <i className={on ? "x" : "y"} />', []),
        ("a.tsx", "const A = () => <i className={`x ${on ? 'y' : ''}`} />", TIE),
        ("a.tsx", "const A = () => <i className={`x y-${size}`} />", []),
        ("a.vue", '<template><i class="x" :class="{ y: on }"></i></template>', TIE),
        ("a.svelte", '<i class="x" class:y={on}></i>', TIE),
        ("a.js", 'node.className = "x y"', TIE),
        ("a.js", '// node.className = "x y"', []),
        ("part.html", '<i class="x {% if on %}y{% endif %}">', TIE),
        ("part.html", '<i class="{% if on %}x{% else %}y{% endif %}">', []),
    ],
)
def test_evidence_from_components_and_templates(name, source, expected):
    assert codes(".x{top:0}", ".y{top:1px}", **{name: source}) == expected


def test_a_class_for_the_whole_page_is_no_evidence_on_other_elements():
    script = {"a.js": 'document.body.classList.add("open"); frame.classList.add("open")'}
    assert codes(".note.wide{top:0}", ".note.open{top:1px}", **script) == []
    assert codes(".note.wide{top:0}", ".open .note{top:1px}", **script) == TIE


def test_a_box_is_never_both_checked_and_indeterminate(run, oracle):
    page = "<style>:checked{top:0} :indeterminate{top:1px}</style><input type=checkbox checked>"
    run(oracle.load({"index.html": page}))
    matches = "(box) => (box.indeterminate = true) && box.matches(':checked:indeterminate')"
    assert not run(oracle.page.eval_on_selector("input", matches))
    check({"index.html": page})


def test_a_shorthand_that_cannot_be_taken_apart_is_named_whole():
    project = {
        "a.css": ".a{background:var(--a)} .b{background:none}",
        "a.html": '<link rel=stylesheet href=a.css><p class="a b">',
    }
    [finding] = findings(analyse(project))
    assert re.match("background on .* is none only", finding.message)


def test_a_class_that_a_script_toggles_can_hold():
    script = {"a.js": 'const note = document.querySelector(".note");\nnote.classList.toggle("open");'}
    assert codes(".note{top:0}", ".open{top:1px}", **script) == TIE
    assert codes(".note{top:0}", ".open{top:1px}", **{"a.js": 'thing.classList.add("open")'}) == []
    assert codes(".note.wide{top:0}", ".note.open{top:1px}", **{"a.js": 'thing.classList.add("open")'}) == TIE
