import json
import os
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler

import psutil
import pytest

from tests.support.lsp import PULL, Editor
from tests.support.processes import alive
from tests.support.projects import DATA, commit, edit, git, tiebreak, write
from tests.support.servers import serving

SHEET, BASELINE = "css/components.css", "tests/css_snapshot/baseline.json"
PAIR = {
    "index.html": '<link rel=stylesheet href=a.css><link rel=stylesheet href="b é.css"><p class="a b">',
    "a.css": "/* é😀\f */ .a { top: 0 }\r\n",
    "b é.css": ".b { top: 1px }",
}


def line_of(diagnostic):
    return diagnostic["range"]["start"]["line"] + 1


def test_the_whole_loop(shop):
    tiebreak("snapshot", "--write-baseline", cwd=shop)
    recorded = json.loads((shop / BASELINE).read_text())["elements"]["bench"][".card"]
    with Editor(shop) as editor:
        editor.open(SHEET)
        [tie] = editor.sees(SHEET, "order-sensitive")
        assert tie["relatedInformation"][0]["location"]["uri"] == editor.uri("css/sale.css")
        assert editor.sees("css/layout.css", "dead-declaration")[0]["tags"] == [1]
        assert line_of(editor.sees("css/sale.css", "redeclared-selector")[0]) == 7
        assert editor.first_capture()["message"].startswith(
            "No change against the baseline (21 elements in 4 variants)"
        )

        editor.type(SHEET, "border-radius: var(--radius)", "border-radius: 3px")
        assert editor.capture_after(lambda: editor.save(SHEET))["changed"] == 3
        [drift] = editor.sees(SHEET, "style-drift")
        assert (line_of(drift), drift["severity"]) == (13, 2)
        assert "border-top-left-radius" in drift["message"]
        assert "14px → 3px on 3 elements" in drift["message"]
        assert editor.uri("index.html") in [each["location"]["uri"] for each in drift["relatedInformation"]]
        editor.wait(lambda: {"begin", "end"} <= {each["value"]["kind"] for each in editor.said("$/progress")})

        hover = editor.hover(SHEET, ".card {")
        assert "**(0, 1, 0)**" in hover
        assert hover.index("css/components.css:10") < hover.index("css/sale.css:7")
        assert f"baseline `{recorded}`, current `" in hover
        assert "changed in 4 of 4 variants: desktop, phone" in hover
        [lens] = editor.request("textDocument/codeLens", editor.document(SHEET))
        assert lens["command"]["title"] == "3 elements changed"
        editor.run(lens["command"]["command"], *lens["command"]["arguments"])
        assert "article.card" in editor.said("window/showMessage")[-1]["message"]

        fix = editor.actions(SHEET, drift)[0]["command"]
        assert fix["command"] == "tiebreak.recordBaseline"
        editor.run(fix["command"], *fix["arguments"])
        editor.sees_no(SHEET, "style-drift")
        assert "accepting changes on 3 elements" in editor.said("window/showMessage")[-1]["message"]
        assert recorded not in editor.hover(SHEET, ".card {")

        shutil.copytree(DATA / "shifts/terminal/src", shop / "src")
        write(shop, {"test-results/run/cls.json": (DATA / "shifts/terminal/reports/cls-report.json").read_bytes()})
        assert line_of(editor.sees("src/CodeFence.tsx", "layout-shift")[0]) == 6
        editor.open("src/CodeFence.tsx")
        assert "data:image/svg+xml" in editor.hover("src/CodeFence.tsx", "data-block")
        started = psutil.Process(editor.process.pid).children(recursive=True)
    tiebreak("snapshot", "--no-cache", cwd=shop)
    assert started
    assert alive(started) == []


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 19), ("utf-16", 16)])
def test_pushed_findings_follow_unsaved_edits_into_other_files(tmp_path, encoding, column):
    with Editor(write(tmp_path, PAIR), {"general": {"positionEncodings": [encoding]}}) as editor:
        assert editor.sees("a.css", "order-sensitive")[0]["range"]["start"] == {"line": 0, "character": column}
        editor.open("a.css")
        editor.type("a.css", ".a", ".b")
        editor.sees("a.css", "dead-declaration")
        editor.sees("b é.css", "redeclared-selector")
        editor.notify("textDocument/didClose", editor.document("a.css"))
        editor.sees_no("b é.css", "redeclared-selector")


def test_a_pulling_client_is_told_to_refresh_and_sees_nothing_twice(tmp_path):
    with Editor(write(tmp_path, PAIR), PULL) as editor:
        editor.open("a.css")
        editor.open("b é.css")
        first = editor.pull("a.css")
        assert [each["code"] for each in first["items"]] == ["order-sensitive"]
        assert not editor.shown("a.css", "order-sensitive")
        assert editor.pull("a.css", previousResultId=first["resultId"])["kind"] == "unchanged"
        editor.type("b é.css", "1px", "0")
        editor.wait(lambda: editor.said("workspace/diagnostic/refresh"))
        assert editor.pull("a.css", previousResultId=first["resultId"])["items"] == []


def test_a_brace_left_open_in_a_large_sheet_is_analysed_once_typing_pauses(tmp_path):
    with Editor(write(tmp_path, {"a.css": "a { top: 0 }\na { top: 1px }\n" + " " * 200_000}), PULL) as editor:
        editor.open("a.css")
        whole = editor.pull("a.css")["items"]
        assert "dead-declaration" in [each["code"] for each in whole]
        editor.type("a.css", "0 }", "0;")
        assert [each["code"] for each in editor.pull("a.css")["items"]][:1] == ["broken-file"]
        editor.type("a.css", "0;", "0 }")
        assert editor.pull("a.css")["items"] == whole


def test_files_that_come_and_go_outside_the_editor(tmp_path):
    with Editor(write(tmp_path, PAIR), options={"captureOnSave": False}) as editor:
        editor.sees("a.css", "order-sensitive")
        (tmp_path / "b é.css").rename(tmp_path / "moved.css")
        editor.sees("index.html", "unresolved-link")
        editor.sees_no("a.css", "order-sensitive")
        write(tmp_path, {"new/deep/c.css": ".c { top: 0; top: 1px }"})
        editor.sees("new/deep/c.css", "dead-declaration")
        write(tmp_path, {"tiebreak.toml": '[severity]\ndead-declaration = "off"'})
        editor.sees_no("new/deep/c.css", "dead-declaration")


def test_a_symlinked_folder_and_a_second_root(tmp_path):
    (tmp_path / "link").symlink_to(write(tmp_path / "real", PAIR))
    write(tmp_path / "other", PAIR)
    with Editor(tmp_path, folders=[tmp_path / "link", tmp_path / "other"]) as editor:
        editor.sees("link/a.css", "order-sensitive")
        editor.sees("other/a.css", "order-sensitive")
        event = {"added": [], "removed": [{"uri": editor.uri("other"), "name": "other"}]}
        editor.notify("workspace/didChangeWorkspaceFolders", {"event": event})
        editor.sees_no("other/a.css", "order-sensitive")


def test_hover_navigation_and_marking_as_intended(shop):
    with Editor(shop, options={"captureOnSave": False}) as editor:
        editor.open(SHEET)
        [tie] = editor.sees(SHEET, "order-sensitive")
        assert tie["codeDescription"]["href"].endswith("/order-sensitive.md")
        assert "**loses, by order** (this one)" in editor.hover(SHEET, "color: var(--muted);\n  font-weight")
        files = lambda found: [each["uri"].rpartition("/")[2] for each in found]  # noqa: E731
        assert files(editor.at("definition", SHEET, ".card {")) == ["components.css", "sale.css"]
        assert files(editor.at("definition", SHEET, "--muted")) == ["tokens.css"] * 2
        assert (
            files(editor.at("references", SHEET, "--muted", context={"includeDeclaration": False}))
            == ["components.css"] * 2
        )
        [change] = editor.actions(SHEET, tie)[0]["edit"]["changes"][editor.uri(SHEET)]
        assert change["range"]["start"] == tie["range"]["start"]
        editor.type(
            SHEET, "color: var(--muted);\n  font-weight", change["newText"] + "color: var(--muted);\n  font-weight"
        )
        editor.sees_no(SHEET, "order-sensitive")


@pytest.mark.parametrize(("is_committed", "against"), [(True, "HEAD"), (False, "the files as they were opened")])
def test_drift_needs_no_set_up_and_follows_typing(shop, is_committed, against):
    shutil.rmtree(shop / "tests")
    if is_committed:
        commit(shop)
    with Editor(shop) as editor:
        editor.open(SHEET)
        for size in range(20, 26):
            editor.type(SHEET, editor.texts[SHEET].split("12px 0 0;\n")[1].partition(";")[0], f"  font-size: {size}px")
            editor.save(SHEET)
        [drift] = editor.wait(
            lambda: [each for each in editor.shown(SHEET, "style-drift") if "18px → 25px" in each["message"]]
        )
        assert drift["severity"] == 3
        editor.wait(lambda: f"against {against}" in editor.said("tiebreak/status")[-1]["message"])
        editor.type(SHEET, ".brand", "\n\n.brand")
        editor.wait(lambda: line_of(editor.shown(SHEET, "style-drift")[0]) == line_of(drift) + 2)
        editor.type(SHEET, "  font-size: 25px;\n", "")
        editor.sees_no(SHEET, "style-drift")


def test_old_values_come_from_git_on_a_fresh_clone_and_else_are_said_to_be_missing(shop):
    tiebreak("snapshot", "--write-baseline", "--no-cache", cwd=shop)
    commit(shop)
    edit(shop / SHEET, "var(--radius)", "3px")
    commit(shop)
    with Editor(shop) as editor:
        assert "14px → 3px" in editor.sees(SHEET, "style-drift")[0]["message"]
        git(shop, "checkout", "-q", "HEAD~")
        editor.sees_no(SHEET, "style-drift")
    git(shop, "checkout", "-q", "-")
    shutil.rmtree(shop / ".git")
    shutil.rmtree(os.environ["TIEBREAK_CACHE_DIR"])
    with Editor(shop) as editor:
        assert "old values are missing" in editor.sees("css/sale.css", "style-drift")[0]["message"]


def test_a_failed_capture_is_shown_and_leaves_no_stale_drift(shop):
    with Editor(shop, options={"idleSeconds": 0.5}) as editor:
        editor.first_capture()
        started = psutil.Process(editor.process.pid).children(recursive=True)
        assert [each for each in psutil.wait_procs(started, 10)[1] if each.status() != psutil.STATUS_ZOMBIE] == []
        editor.capture_after(lambda: edit(shop / SHEET, "var(--radius)", "3px"))
        editor.sees(SHEET, "style-drift")
        status = editor.capture_after((shop / "cart.html").unlink)
        assert (status["state"], status["message"]) == ("failed", "The page /cart.html is not in the project")
        assert not editor.shown(SHEET, "style-drift")


def test_with_no_browser_static_features_work_and_one_message_says_how(shop, tmp_path):
    with Editor(
        shop, env=os.environ | {"PATH": "", "TIEBREAK_BROWSER": "", "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path)}
    ) as editor:
        editor.open(SHEET)
        editor.sees(SHEET, "order-sensitive")
        assert editor.first_capture()["state"] == "no-browser"
        editor.save(SHEET)
        editor.wait(lambda: [each["state"] for each in editor.said("tiebreak/status")].count("no-browser") == 2)
        assert "specificity" in editor.hover(SHEET, ".card")
        [said] = editor.said("window/showMessage")
        assert "tiebreak install-browser" in said["message"]


def test_an_untrusted_folder_starts_nothing(shop):
    with Editor(shop, options={"trusted": False}) as editor:
        editor.notify("workspace/didChangeConfiguration", {"settings": {"tiebreak": {"trusted": True}}})
        editor.open(SHEET)
        editor.save(SHEET)
        editor.sees(SHEET, "order-sensitive")
        editor.run("tiebreak.recordBaseline")
        assert "not trusted" in editor.said("window/showMessage")[-1]["message"]
        assert psutil.Process(editor.process.pid).children() == []


def test_a_remote_sheet_can_be_downloaded_or_mapped(tmp_path):
    write(tmp_path, {"cdn/kit.css": ".a { top: 0 }", "site/own.css": ".a { top: 1px }", "site/lib/kit.css": ""})
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path / "cdn")) as cdn:
        links = f"<link rel=stylesheet href={cdn}/kit.css><link rel=stylesheet href=own.css>"
        with Editor(write(tmp_path / "site", {"index.html": links, "tiebreak.toml": "# mine\n"})) as editor:
            download, mapping = editor.actions("index.html", editor.sees("index.html", "remote-sheet")[0])
            editor.run(download["command"]["command"], *download["command"]["arguments"])
            editor.sees("own.css", "order-sensitive")
            editor.run(mapping["command"]["command"], *mapping["command"]["arguments"])
            editor.sees_no("own.css", "order-sensitive")
            assert not editor.shown("index.html", "remote-sheet")
    assert (tmp_path / "site/tiebreak.toml").read_text().startswith("# mine\n")


def test_a_half_written_report_is_read_when_whole_and_a_clean_one_clears_it(tmp_path):
    shutil.copytree(DATA / "shifts/terminal/src", tmp_path / "src")
    whole = (DATA / "shifts/terminal/reports/cls-report.json").read_bytes()
    with Editor(
        write(
            tmp_path,
            {".gitignore": "out", "tiebreak.toml": 'shifts.reports = ["out/*.data"]', "out/a.data": whole[:999]},
        )
    ) as editor:
        editor.open("src/StatusBar.tsx")
        assert editor.pull("src/StatusBar.tsx")["items"] == []
        write(tmp_path, {"out/a.data": whole})
        editor.sees("src/StatusBar.tsx", "layout-shift")
        write(tmp_path, {"out/a.data": (DATA / "shifts/terminal/reports/cls-report-clean.json").read_bytes()})
        editor.sees_no("src/StatusBar.tsx", "layout-shift")


def test_commands_write_the_inventory_and_record_shifts(shop):
    for folder in ("tests", "reports"):
        shutil.rmtree(shop / folder)
    with Editor(shop) as editor:
        editor.run("tiebreak.updateInventory")
        assert (shop / "tests/css_snapshot/inventory.json").exists()
        editor.run("tiebreak.recordShifts", editor.uri("index.html"))
        assert (
            "div.notice was inserted by a script (shop.js:6)" in editor.sees("index.html", "layout-shift")[0]["message"]
        )
