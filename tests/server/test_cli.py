import json
import os
import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from scripts.generate_schemas import SCHEMAS
from tests.support.projects import ROOT, analyse, commit, edit, findings, git, tiebreak, write
from tests.support.servers import serving
from tiebreak.server.report.formats import CHECKS

INVENTORY, BASELINE = "tests/css_snapshot/inventory.json", "tests/css_snapshot/baseline.json"
HOME = str(Path.home())


def checked(root, *arguments, status=1):
    return json.loads(tiebreak("check", "--format", "json", *arguments, cwd=root, status=status).stdout)["findings"]


def diffed(root, status=1):
    return json.loads(tiebreak("diff", "--format", "json", cwd=root, status=status).stdout)


def test_check_gives_the_documented_json(shop):
    tie, dead, redeclared = checked(shop)
    assert tie.items() >= {"code": "order-sensitive", "severity": "warning", "file": "css/components.css"}.items()
    assert [tie[key] for key in ("line", "column", "end_line", "end_column")] == [30, 3, 30, 22]
    assert tie["related"][0].items() >= {"file": "css/sale.css", "line": 3, "decided_by": "order"}.items()
    assert (dead["code"], redeclared["code"]) == ("dead-declaration", "redeclared-selector")
    assert checked(shop, "css/sale.css", status=0) == [redeclared]
    assert checked(shop.parent, "shop") == [tie, dead, redeclared]


def test_the_cache_never_gives_a_stale_or_damaged_answer(shop):
    first = checked(shop)
    assert checked(shop) == first
    for entry in Path(os.environ["TIEBREAK_CACHE_DIR"]).glob("*/*/*"):
        entry.write_bytes(entry.read_bytes().replace(b"warning", b"hint   "))
    assert checked(shop) == first
    edit(shop / "css/sale.css", ".on-sale", ".in-sale")
    assert len(checked(shop)) == 2
    write(shop, {"css/new.css": "a{top:0;top:1px}"})
    assert len(checked(shop)) == 3


def test_accepted_findings_survive_moves_but_new_ones_fail(shop):
    tiebreak("check", "--accept", cwd=shop)
    edit(shop / "css/components.css", ".brand", "\n\n\n.brand")
    assert checked(shop, status=0) == []
    edit(shop / "css/sale.css", ".notice", ".price { font-weight: 100 }\n.notice")
    assert {each["code"] for each in checked(shop)} == {"dead-declaration", "redeclared-selector"}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: ('@charset "iso-8859-1";' * ("{" in text) + "<meta charset=latin1>" * ("<" in text) + text).encode(
            "latin-1"
        ),
    ],
    ids=["bom", "utf-16", "crlf", "latin-1"],
)
def test_files_as_people_save_them(tmp_path, save):
    files = {
        "index.html": '<link rel=stylesheet href=a.css>\n<p class="café b">',
        "a.css": ".café {\n top: 0 }\n.b { top: 1px }",
    }
    [finding] = checked(write(tmp_path, {name: save(text) for name, text in files.items()}), status=0)
    assert (finding["line"], finding["column"], '<p class="café b">' in finding["message"]) == (2, 2, True)


CONFLICT = "<<<<<<< HEAD\na{top:0}\n=======\na{top:1px}\n>>>>>>> other\n"


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        *((file, f"\r\n{CONFLICT}", (2, "merge conflict")) for file in ("a.css", "a.html", "a.tsx")),
        ("a.css", "a{top:0}\n/* b */ b {\nc{top:0}", (2, "inside this rule")),
        ("a.css", "a{top:0}\n.b", (2, "inside this rule")),
        ("a.css", "/* a */\n/* b /* c", (2, "inside this comment")),
        ("a.html", "<p>\n<link rel=sty", (2, "inside this tag")),
        *(("a.css", text, None) for text in ("", "a{top:0};", "@layer a", "a{content:'{'}/**/")),
        ("a.html", "<p>1 < 2", None),
    ],
)
def test_a_broken_file_names_its_line_and_cause(file, text, expected):
    analysis = analyse({file: text})
    found = [each for each in findings(analysis) if each.code == "broken-file"]
    assert [analysis.sources.where(each.span) for each in found] == ([f"{file}:{expected[0]}"] if expected else [])
    assert all(expected[1] in each.message for each in found)


def test_ignored_folders_are_skipped_unless_linked(tmp_path):
    dead = "a{top:0;top:1px}"
    project = {
        ".gitignore": "build/",
        "build/a.css": dead,
        "build/b.css": dead,
        "index.html": "<link rel=stylesheet href=build/a.css>",
    }
    assert [each["file"] for each in checked(write(tmp_path, project))] == ["build/a.css"]


def test_users_text_stays_text_in_every_format(tmp_path):
    write(tmp_path, {"a,b.css": 'a{content:"\x1b[31m%0A{0}";content:"::error::"}'})
    assert "\x1b" not in tiebreak("check", cwd=tmp_path, status=1).stdout
    assert (
        "\x1b[33m"
        in tiebreak("check", cwd=tmp_path, status=1, env=os.environ | {"FORCE_COLOR": "1", "NO_COLOR": ""}).stdout
    )
    [line] = tiebreak("check", "--format", "github", cwd=tmp_path, status=1).stdout.splitlines()
    assert line.startswith("::warning file=a%2Cb.css,line=1,endLine=1,col=3,")
    [run] = json.loads(tiebreak("check", "--format", "sarif", cwd=tmp_path, status=1).stdout)["runs"]
    assert run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%2Cb.css"


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("tiebreak.toml", 'browser = "/bin/sh"', "unknown field `browser`"),
        ("tiebreak.toml", "pages = [", "tiebreak.toml: "),
        ("tiebreak.toml", f"\n{CONFLICT}", "tiebreak.toml:2: a merge conflict"),
        ("tiebreak.toml", 'baseline = "../out.json"', "inside the project"),
        ("pyproject.toml", '[tool.tiebreak]\norigin = "http://example.invalid"', "not on this machine"),
        (INVENTORY, '{\n"properties": [,', "inventory.json:2: "),
        (INVENTORY, '{"properties": [], "variants": [{"name": "a"}], "pages": []}', "`width`"),
        (BASELINE, "{\n<<<<<<< HEAD\n", "baseline.json:2: a merge conflict"),
        (BASELINE, '{"digest": "", "elements": {}, "variants": {}, "version": 99}', "newer Tiebreak"),
    ],
)
def test_bad_input_names_its_cause(shop, file, text, expected):
    assert expected in tiebreak("snapshot", cwd=write(shop, {file: text}), status=2).stderr


def test_explain(shop):
    output = tiebreak("explain", "css/components.css:30", cwd=shop).stdout
    assert "css/sale.css:3  .on-sale { color: var(--accent) }  wins, by order" in output
    assert "→ css/components.css:30" in output
    tiebreak("explain", "css/components.css:4", cwd=shop, status=2)


def test_init_finds_the_matrix_and_update_keeps_what_people_wrote(tmp_path):
    project = """
        --- index.html
        <!doctype html><link rel=stylesheet href=a.css><p>a<p>b<dialog><b hidden>c</b></dialog>
        --- a.css
        p { color: red; width: 50% } b::after { content: "" } a:hover, p { top: 0 } a:hover { top: 1px }
        [data-theme=night] { --x: 1 } @media (min-width: 700px) { p { top: 1px } } @media (prefers-color-scheme: dark) { i { top: 0 } }
    """
    tiebreak("init", cwd=write(tmp_path, project))
    inventory = json.loads((tmp_path / INVENTORY).read_text())
    names = ["desktop", "phone", "desktop-night", "desktop-prefers-dark", "phone-night", "phone-prefers-dark"]
    assert [each["name"] for each in inventory["variants"]] == names
    page, bench = inventory["pages"]
    assert [each["key"] for each in page["elements"]] == ["p", "b", "b::after"]
    assert (
        page["elements"][1].items()
        >= {"unhide": True, "set": [{"selector": "dialog", "attributes": {"open": ""}}]}.items()
    )
    assert (bench["bench"], bench["benchSelectors"], "width" in inventory["computedProperties"]) == (
        ["p"],
        ["a:hover"],
        True,
    )

    page["elements"][0] |= {"key": "mine", "//": "a note"}
    write(
        tmp_path, {INVENTORY: json.dumps(inventory), "b.html": "<!doctype html><link rel=stylesheet href=a.css><p><i>"}
    )
    tiebreak("init", cwd=tmp_path, status=2)
    tiebreak("init", "--update", cwd=tmp_path)
    added = {"name": "b.html", "url": "/b.html", "elements": [{"key": "i", "selector": "i"}]}
    assert json.loads((tmp_path / INVENTORY).read_text()) == inventory | {"pages": [page, bench, added]}


def test_snapshot_flags(shop):
    tiebreak("snapshot", "--write-baseline", cwd=shop)
    recorded = (shop / BASELINE).read_bytes()
    tiebreak("snapshot", "--check", "--variants", "phone,desktop", cwd=shop)
    assert "bench: .hero" not in tiebreak("snapshot", "--swap-rule", ".card", cwd=shop).stdout
    edit(shop / "css/sale.css", "box-shadow", "padding: 0; box-shadow")
    assert "padding-top" in tiebreak("snapshot", cwd=shop, status=1).stdout
    tiebreak("snapshot", "--variants", "phone", cwd=shop, status=1)
    tiebreak("snapshot", "--swap-rule", ".card", cwd=shop)
    for refused in (["--variants", "phone"], ["--swap-rule", ".card"], ["--origin", "http://example.invalid"]):
        tiebreak("snapshot", "--write-baseline", *refused, cwd=shop, status=2)
    (shop / "cart.html").unlink()
    assert "cart.html" in tiebreak("snapshot", "--write-baseline", cwd=shop, status=2).stderr
    assert (shop / BASELINE).read_bytes() == recorded


def test_being_out_of_step_and_another_browser_are_said(shop):
    baseline = json.loads((shop / BASELINE).read_text())
    baseline["elements"]["bench"] |= {".gone": "0", ".card": "0"}
    write(shop, {BASELINE: json.dumps(baseline | {"browser": "1.0"})})
    output = tiebreak("snapshot", cwd=shop, status=1).stdout
    assert "out of step" in output
    assert "bench: .gone is not in the inventory" in output
    assert "recorded in Chromium 1.0" in output


def test_rendered_pages_come_from_the_origin_and_the_bench_needs_none(tmp_path):
    page = "<!doctype html><link rel=stylesheet href=\"{% static 'a.css' %}\"><p class=a>"
    root = write(tmp_path / "app", {"templates/home.html": page, "static/a.css": ".a{z-index:1}.a{order:2}"})
    write(
        tmp_path / "served",
        {"home/index.html": "<link rel=stylesheet href=/built.css><p>", "built.css": "p{z-index:7}"},
    )
    tiebreak("init", cwd=root)
    tiebreak("snapshot", "--dump", "out.json", cwd=root)
    assert json.loads((root / "out.json").read_text())["bench"]["desktop"][".a"]["z-index"] == "1"
    edit(
        root / INVENTORY,
        '"pages": [',
        '"pages": [{"name": "home", "url": "/home", "elements": [{"key": "p", "selector": "p"}]},',
    )
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")) as origin:
        tiebreak("snapshot", "--dump", "out.json", "--origin", origin, cwd=root)
    assert json.loads((root / "out.json").read_text())["home"]["desktop"]["p"]["z-index"] == "7"


def test_diff_traces_each_kind_of_edit_to_its_line(shop):
    commit(shop)
    assert diffed(shop, status=0)["changes"] == []
    edit(shop / "css/tokens.css", "#f3ede5", "#ffffff")
    edit(shop / "css/base.css", "brightness(1.1)", "brightness(1.2)")
    edit(shop / "css/components.css", "  max-width: 34em;\n", "")
    edit(
        shop / "css/layout.css",
        ".grid {",
        "@media print { .grid { gap: 0 } }\n@media (min-width: 2000px) { .grid { order: 1 } }\n.grid {",
    )
    before = git(shop, "status", "--porcelain")
    result = diffed(shop)
    messages = {f"{each['cause']['file']}:{each['cause']['line']}": each["message"] for each in result["causes"]}
    assert messages.keys() == {"css/tokens.css:15", "css/base.css:33", "css/components.css:5", "css/layout.css:26"}
    assert messages["css/tokens.css:15"].startswith("color: #f3ede5 → #fff on 1 element (body), dark only; ")
    assert "more inherit it" in messages["css/tokens.css:15"]
    assert "brightness(1.1) → brightness(1.2) on 1 element (.button:hover)" in messages["css/base.css:33"]
    assert [(each["file"], each["line"]) for each in result["unmeasured"]] == [("css/layout.css", 25)]
    assert git(shop, "status", "--porcelain") == before


def test_diff_does_not_call_an_ignored_sheet_unchanged(shop):
    commit(write(shop, {".gitignore": "sale.css"}))
    assert [each["file"] for each in diffed(shop, status=0)["unmeasured"]] == ["css/sale.css"]


def test_diff_blames_a_reordered_link(shop):
    commit(shop)
    link = '  <link rel="stylesheet" href="css/sale.css">\n'
    edit(shop / "index.html", link, "")
    edit(shop / "index.html", "  <link", link + "  <link")
    leading = [each for each in diffed(shop)["changes"] if not each["ripple"]]
    found = {(each["element"], each["property"], each["cause"]["file"], each["cause"]["line"]) for each in leading}
    assert found == {("span.price.on-sale", "color", "index.html", 7)}


def test_the_html_report_in_a_browser(shop, run, oracle):
    commit(shop)
    edit(shop / "css/tokens.css", "#b4532a", "#2a6bb4")
    edit(shop / "css/sale.css", ".notice {", '.lead::after { content: "</script><img src=x id=injected>" }\n.notice {')
    html = tiebreak("diff", "--format", "html", cwd=shop, status=1).stdout

    async def inspect(page):
        await oracle.load({"index.html": html})
        assert await page.locator("section").count() == 2
        assert await page.locator("#injected").count() == 0
        assert await page.locator(".swatch").count() > 0
        assert await page.evaluate(
            "document.images.length > 1 && [...document.images].every((each) => each.naturalWidth)"
        )
        await page.fill("#filter", "injected")
        assert await page.locator("h2").all_inner_texts() == ["css/sale.css:11:16"]

    run(inspect(oracle.page))


def test_the_pytest_plugin(shop, pytester, monkeypatch):
    monkeypatch.setenv("HOME", HOME)  # pytester moves it, and Playwright's own browser is kept there
    shutil.copytree(shop, pytester.path, dirs_exist_ok=True)
    tiebreak("snapshot", "--write-baseline", cwd=pytester.path)
    pytester.makepyfile("""
        from playwright.sync_api import sync_playwright
        from tiebreak.capture.browser import find_browser

        def test_styles(css_snapshot):
            css_snapshot()

        def test_shifts(layout_shifts, pytestconfig):
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=find_browser()).new_page()
                recorder = layout_shifts(page)
                recorder.begin()
                page.goto((pytestconfig.rootpath / "index.html").as_uri())
                page.wait_for_selector(".notice")
                recorder.wait_for_layout_stable()
                assert [shift.block_id for shift in recorder.end().unexpected_shifts] == ["body > main#catalogue"]
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=2)
    assert 'unexpected in "test_shifts"' in tiebreak("shifts", cwd=pytester.path, status=1).stdout
    edit(pytester.path / "css/tokens.css", "14px", "2px")
    pytester.runpytest_subprocess("-k", "styles").stdout.fnmatch_lines(["*css/tokens.css:9*", "*1 failed*"])


def test_every_check_has_a_page_and_the_schemas_are_current():
    assert {path.stem for path in (ROOT / "docs/checks").iterdir()} == set(CHECKS)
    assert {path: path.read_bytes() for path in SCHEMAS} == SCHEMAS


def test_a_cached_check_imports_no_parser(shop):
    checked(shop)
    script = (
        "import sys; from tiebreak.server.cli.main import main; main(['check']); print(*sys.modules, file=sys.stderr)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script], cwd=shop, capture_output=True, text=True, check=True
    ).stderr.split()
    assert {"tinycss2", "turbohtml", "msgspec", "playwright", "pygls"}.isdisjoint(modules)
