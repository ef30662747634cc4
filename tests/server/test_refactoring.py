import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.lsp import Editor
from tests.support.projects import commit, edit, files_of, git, tiebreak, write
from tiebreak.capture.errors import Failure
from tiebreak.capture.rewriting import EditableTree

SECTIONS = """@charset "utf-8";
/* ===== Page head ===== */
.top { background: url(img/a.png) }

/* ===== Cards ===== */
.card {
  color: red;
}

/* ===== Prices ===== */
.price { color: blue; background: url("../b.png") }
"""


def contents(root):
    return {
        p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file() and ".git" not in p.parts
    }


def test_fix_previews_proves_and_then_has_nothing_to_do(shop):
    tiebreak("snapshot", "--write-baseline", cwd=shop)
    commit(shop)
    preview = tiebreak("check", "--diff", cwd=shop, status=1)
    assert "Would remove 1 dead declaration and merge 1 redeclared block in 3 files" in preview.stderr
    assert git(shop, "status", "--porcelain") == ""
    result = json.loads(tiebreak("check", "--fix", "--format", "json", cwd=shop, status=1).stdout)
    assert [each["code"] for each in result["findings"]] == ["order-sensitive"]
    assert "No computed style changed on 21 elements and 2 touched selectors" in result["fixed"]["summary"]
    tiebreak("snapshot", cwd=shop)
    assert "Nothing to fix" in tiebreak("check", "--fix", cwd=shop, status=1).stdout
    subprocess.run(["git", "apply", "--reverse"], cwd=shop, input=preview.stdout.encode(), check=True)
    assert git(shop, "status", "--porcelain") == ""


def test_fix_leaves_what_is_accepted_unnamed_or_built(shop):
    assert (
        "layout.css" not in tiebreak("check", "--diff", "css/components.css", "css/sale.css", cwd=shop, status=1).stdout
    )
    tiebreak("check", "--accept", cwd=shop)
    built = 'a{top:0;top:1px}\n/*# sourceMappingURL=data:,{"sources":["a.scss"],"mappings":"AAAA"} */'
    write(shop, {"a.css": built, "a.scss": "a{}"})
    assert "a.css is built from other files" in tiebreak("check", "--diff", cwd=shop).stderr
    assert "+a{top:1px}" in tiebreak("check", "--diff", "a.css", cwd=shop, status=1).stdout


def test_fix_writes_nothing_if_the_browser_disagrees_or_is_missing(tmp_path):
    # The inventory knows of a state that the markup does not show.
    entry = {"key": "p", "selector": "p", "set": [{"selector": "p", "classes": ["b"]}]}
    pages = [{"name": "index", "url": "/index.html", "elements": [entry]}]
    inventory = {"properties": ["order"], "variants": [{"name": "v", "width": 800, "height": 600}], "pages": pages}
    files = {
        "index.html": "<!doctype html><link rel=stylesheet href=a.css><p class=a>",
        "a.css": ".a { z-index: 0 } .b { order: 1; z-index: 1 } .a { order: 2 }",
        "tests/css_snapshot/inventory.json": json.dumps(inventory),
    }
    before, fix = contents(write(tmp_path, files)), ("check", "--fix", "--known-markup")
    assert "would change the page: order: 2 → 1" in tiebreak(*fix, cwd=tmp_path, status=2).stderr
    environment = os.environ | {"TIEBREAK_BROWSER": str(tmp_path / "none")}
    assert "Nothing was written" in tiebreak(*fix, cwd=tmp_path, status=2, env=environment).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("latin-1"),
        lambda text: f'@charset "iso-8859-1";\n{text}'.encode("latin-1"),
    ],
    ids=["bom", "utf-16", "crlf", "unlabelled", "charset"],
)
def test_fix_and_split_keep_encodings_and_line_ends(tmp_path, save):
    write(tmp_path, {"a.css": save("a {\n  top: 0;\n}\n/* é */\na {\n  left: 0;\n}\nb { order: 1 }\n")})
    tiebreak("check", "--fix", cwd=tmp_path)
    merged = "a {\n  top: 0;\n  /* é */\n  left: 0;\n}\n"
    assert contents(tmp_path) == {"a.css": save(merged + "b { order: 1 }\n")}
    tiebreak("split", "a.css", "--at", 6 + save("").startswith(b"@"), cwd=tmp_path)
    assert [contents(tmp_path)[name] for name in ("a-1.css", "a-2.css")] == [save(merged), save("b { order: 1 }\n")]


def test_files_are_written_all_or_none(tmp_path, monkeypatch):
    before = contents(write(tmp_path, {"a.css": "a", "b.css": "b", "z.css": "z"}))
    tree, real = EditableTree(tmp_path), Path.replace
    texts = {"a.css": "new", "b.css": None, "c.css": "new", "z.css": "new"}

    def replace(draft, target):
        if draft.read_bytes() == b"new" and target.name == "z.css":
            raise OSError(28, "No space left on device")
        return real(draft, target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(Failure, match=r"z\.css cannot be written: No space"):
        tree.write(texts, {"c.css": "a.css"})
    assert contents(tmp_path) == before
    (tree := EditableTree(tmp_path)).read("z.css")
    edit(tmp_path / "z.css", "z", "mine")
    with pytest.raises(Failure, match=r"z\.css changed in the meantime"):
        tree.write(texts, {"c.css": "a.css"})


def test_split_proposes_sections_and_relinks_everything_that_loaded_the_sheet(tmp_path):
    project = """
        --- index.html
        <!doctype html>
          <link rel="stylesheet" href="css/app.css?v=2" media="screen">
        <p class="top"><p class="card price">
        --- templates/base.html
        <!doctype html><link rel=stylesheet href="{% static 'css/app.css' %}">
        --- src/main.js
        import "../css/app.css";
        --- css/all.css
        @import url(app.css) layer(x);
    """
    before = contents(write(tmp_path, files_of(project) | {"css/app.css": SECTIONS}))
    assert tiebreak("split", "css/app.css", cwd=tmp_path).stdout.endswith("tiebreak split css/app.css --at 5,10\n")
    assert "+++ /dev/null" in tiebreak("split", "css/app.css", "--at", "5", "--diff", cwd=tmp_path).stdout
    assert contents(tmp_path) == before
    tiebreak("check", "--accept", cwd=tmp_path)
    assert (
        "No computed style changed"
        in tiebreak("split", "css/app.css", "--at", "10", "--into", "parts", cwd=tmp_path).stdout
    )
    after = {name: data.decode() for name, data in contents(tmp_path).items()}
    assert "css/app.css" not in after
    assert after["parts/app-1-page-head.css"].count("url(../css/img/a.png)") == 1
    assert after["parts/app-2-prices.css"] == '@charset "utf-8";\n' + SECTIONS[SECTIONS.index("/* ===== Prices") :]
    assert '>\n  <link rel="stylesheet" href="parts/app-2-prices.css?v=2" media="screen">\n' in after["index.html"]
    assert "{% static 'parts/app-2-prices.css' %}" in after["templates/base.html"]
    assert after["src/main.js"].endswith('.css";\nimport "../parts/app-2-prices.css";\n')
    assert after["css/all.css"].endswith(" layer(x);\n@import url(../parts/app-2-prices.css) layer(x);\n")
    tiebreak("check", cwd=tmp_path)  # the accepted tie, now across files, is still accepted


@pytest.mark.parametrize(
    ("files", "keeper"),
    [
        ({"b.html": "<link id=theme rel=stylesheet href=app.css>"}, "b.html:1"),
        ({"sw.js": 'cache.add("/app.css")'}, "sw.js"),
        ({"all.css": '@import "app.css" layer;'}, "all.css:1"),
    ],
)
def test_split_leaves_an_index_for_what_it_cannot_relink(tmp_path, files, keeper):
    write(tmp_path, {"index.html": "<link rel=stylesheet href=app.css><p class=top>", "app.css": SECTIONS, **files})
    assert f"imports the parts, for {keeper}" in tiebreak("split", "app.css", "--at", "5", cwd=tmp_path).stdout
    assert (tmp_path / "app.css").read_text() == '@import "./app-1-page-head.css";\n@import "./app-2-cards.css";\n'


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--at", "7"], "line 7 of app.css is inside a rule (lines 6 to 8)"),
        (["--at", "99"], "empty part"),
        (["--at", "5;"], "line numbers"),
        (["--at", "5", "--into", ".."], "inside the project"),
        (["--at", "10"], "app-2-prices.css exists already"),
    ],
)
def test_a_bad_split_names_its_cause_and_writes_nothing(tmp_path, arguments, expected):
    before = contents(write(tmp_path, {"app.css": SECTIONS, "app-2-prices.css": "mine{}"}))
    assert expected in tiebreak("split", "app.css", *arguments, cwd=tmp_path, status=2).stderr
    assert contents(tmp_path) == before


def test_order_as_text_json_and_graphs(shop):
    assert "css/components.css must load before css/sale.css (1 tie)" in tiebreak("order", cwd=shop).stdout
    found = json.loads(tiebreak("order", "css/sale.css", "--format", "json", cwd=shop).stdout)
    [tie] = found["constraints"][0]["ties"]
    assert (tie["before"]["line"], tie["after"]["line"], len(found["free"])) == (30, 3, 3)
    assert "Free: 1." in tiebreak("order", "css/sale.css", "css/base.css", cwd=shop).stdout
    assert 'n3 -> n4 [label="1"]' in tiebreak("order", "--format", "dot", cwd=shop).stdout
    assert "n3 -->|1| n4" in tiebreak("order", "--format", "mermaid", cwd=shop).stdout
    write(shop, {"b.js": 'import "./css/sale.css"; import "./css/components.css"; <b class="price on-sale"/>'})
    assert "another page needs the opposite order" in tiebreak("order", cwd=shop, status=1).stdout


def test_code_actions_and_link_hover(shop):
    capabilities = {"textDocument": {"codeAction": {"disabledSupport": True}}}
    with Editor(shop, capabilities, {"captureOnSave": False}) as editor:
        for path in ("index.html", "css/layout.css", "css/components.css", "css/sale.css"):
            editor.open(path)
        hover = editor.hover("index.html", "css/sale.css")
        assert "must load **after**:\n\n- `css/components.css`: .on-sale beats .price for color" in hover
        assert "is **free** to change places with `css/tokens.css`, `css/base.css`, `css/layout.css`." in hover

        blocked = editor.offers("css/sale.css", ".on-sale")["Move this rule to the end of css/layout.css"]
        assert ".price (css/components.css:30) is in the way" in blocked["disabled"]["reason"]
        assert "edit" not in blocked
        assert editor.offers("css/sale.css", ".on-sale", triggerKind=2) == {}
        assert {each["kind"] for each in editor.offers("css/sale.css", ".card {", only=["refactor"]).values()} == {
            "refactor.rewrite", "refactor.move", "refactor.extract",
        }  # fmt: skip

        editor.sees("css/sale.css", "redeclared-selector")
        editor.apply(editor.offers("css/sale.css", ".card {")["Merge this block up into css/components.css:10"])
        editor.sees_no("css/sale.css", "redeclared-selector")
        assert "  box-shadow: 0 2px 10px rgb(0 0 0 / 6%);\n}" in editor.texts["css/components.css"]

        editor.sees("css/layout.css", "dead-declaration")
        move, remove, _ = editor.offers("css/layout.css", "padding: 24px 0").values()
        assert "changes padding from 56px 0 40px to 24px 0 on .hero in @media (max-width: 640px)" in move["title"]
        assert remove["diagnostics"][0]["code"] == "dead-declaration"
        editor.apply(move)
        editor.sees_no("css/layout.css", "dead-declaration")


def test_the_editor_fixes_and_splits_saved_files_only(shop):
    with Editor(shop, options={"captureOnSave": False}) as editor:
        editor.open("css/components.css")
        editor.type("css/components.css", ".brand", ".mark")
        editor.run("tiebreak.fix")
        assert "Save css/components.css first" in editor.said("window/showMessage")[-1]["message"]
        editor.save("css/components.css")
        command = editor.offers("css/components.css", ".card {")["Split the sheet above this rule"]["command"]
        editor.run(command["command"], *command["arguments"])
        editor.sees("css/components-2-card.css", "order-sensitive")
        editor.run("tiebreak.fix")
        assert "Removed 1 dead declaration and merged 1" in editor.said("window/showMessage")[-1]["message"]
        editor.sees_no("css/layout.css", "dead-declaration")
