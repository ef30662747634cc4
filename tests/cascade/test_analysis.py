import random

import pytest

from benchmarks import make_site
from tests.support.cascades import Generator
from tests.support.edits import Editing
from tests.support.projects import analyse, findings


def test_predicted_winners_are_chromiums(run, oracle):
    results = [run(oracle.wrong_winners(seed)) for seed in range(150)]
    assert [fault for faults, _ in results for fault in faults] == []
    assert sum(contested for _, contested in results) > 2000


def assert_follows(analysis, files, file):
    analysis.sources.files.texts[file] = files[file]
    analysis.update([file])
    assert findings(analysis) == findings(analyse(dict(files)))


@pytest.mark.parametrize("seed", range(20))
def test_findings_after_edits_equal_a_fresh_analysis(seed):
    editing = Editing(seed)
    analysis = analyse(dict(editing.files))
    for _ in range(35):
        assert_follows(analysis, editing.files, editing.edit()[1])


@pytest.mark.parametrize("seed", range(20))
def test_findings_after_edits_to_layers_scopes_and_imports_equal_a_fresh_analysis(seed):
    generator = Generator(seed)
    files = generator.project()
    analysis = analyse(dict(files))
    for _ in range(15):
        file = generator.random.choice(["a.css", "b.css", "c.css"])
        lines = files[file].splitlines()
        lines[generator.random.randrange(len(lines))] = generator.rule()
        files[file] = "\n".join(lines)
        assert_follows(analysis, files, file)


@pytest.mark.parametrize("seed", range(20))
def test_findings_after_edits_to_markup_equal_a_fresh_analysis(seed):
    generator, pages = Generator(seed), ("index.html", "second.html", "third.html")
    files = generator.project() | {"a.js": 'document.getElementById("i").classList.add("c")'}
    head = files["index.html"].partition("<body>")[0]
    bodies = {page: [generator.element()] for page in pages}
    files |= {page: f"{head}<body>{body[0]}" for page, body in bodies.items()}
    analysis = analyse(dict(files))
    for _ in range(15):
        body = bodies[page := generator.random.choice(pages)]
        at = generator.random.randint(0, len(body))
        piece = generator.random.choice(
            [generator.element(), generator.element(2), "\n", f"<style>{generator.rule()}</style>"]
        )
        body[at : at + generator.chance(0.5)] = [piece]
        files[page] = f"{head}<body>{''.join(body)}"
        assert_follows(analysis, files, page)


@pytest.mark.parametrize("selector", [".b", ".c", "p:hover", "html"])
def test_findings_follow_a_rule_that_turns_elements_around(selector):
    page = '<!doctype html><link rel=stylesheet href=a.css><p class="a b">'
    files = {"index.html": page, "a.css": (rest := ".a { margin-left: 0 } .b { margin-inline-start: 1px }")}
    analysis = analyse(dict(files))
    for rule in (f"{selector} {{ direction: rtl }}", f"{selector} {{ direction: ltr }}", ".a { direction: rtl }", ""):
        assert_follows(analysis, files | {"a.css": rest + rule}, "a.css")


@pytest.mark.parametrize("opener", ["{", "/*", "(", ".x {"])
def test_findings_follow_an_opener_that_swallows_most_of_a_sheet(opener):
    files = make_site.site(random.Random(3), 0.05, 1)
    analysis, text = analyse(dict(files)), files[path := "static/css/00.css"]
    for each in (text.replace("}\n.hidden", f"}}\n{opener}.hidden"), text):
        assert_follows(analysis, files | {path: each}, path)


@pytest.mark.parametrize("crowd", [0, 300])
def test_an_edit_to_one_longhand_of_an_element_keeps_what_was_found_of_the_others(crowd):
    page = '<!doctype html><link rel=stylesheet href=a.css><p class="a b c">'
    rest = ".a { margin: 0 } .b { margin-left: 1px }" + "".join(
        f".{'ab'[n % 2]} {{ top: {n}px }}" for n in range(crowd)
    )
    files = {"index.html": page, "a.css": rest + ".c { margin-top: 1px }"}
    analysis = analyse(dict(files))
    assert_follows(analysis, files | {"a.css": rest + ".c { margin-top: 0 }"}, "a.css")
