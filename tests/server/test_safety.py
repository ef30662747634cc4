import json
import os
import pickle
import re
import stat
from pathlib import Path

import psutil
import pytest
from markdown_it import MarkdownIt

from tests.support.lsp import Editor
from tests.support.processes import Gate
from tests.support.projects import DATA, commit, tiebreak, write
from tests.support.servers import listener
from tiebreak.capture.studio import Studio
from tiebreak.server.cache import Cache

MARKUP = "`<b id=x>[a](command:b)![c](d)**e**"


def test_an_origin_cannot_redirect_a_snapshot_elsewhere(shop):
    with listener() as (elsewhere, heard), listener(elsewhere) as (origin, _):
        result = tiebreak("snapshot", "--write-baseline", "--origin", origin, cwd=shop, status=2)
    assert f"redirects to another origin, {elsewhere}" in result.stderr
    assert heard == []


def test_no_other_process_has_a_way_in(shop):
    with Editor(shop) as editor:
        editor.first_capture()
        editor.run("tiebreak.recordBaseline")
        editor.run("tiebreak.recordShifts", editor.uri("index.html"))
        ours = [server := psutil.Process(editor.process.pid), *server.children(recursive=True)]
        ports = [each for process in ours if process.is_running() for each in process.net_connections("inet")]
        assert len(ours) > 3
        assert [each for each in ports if each.status == psutil.CONN_LISTEN] == []
    assert stat.S_IMODE(os.stat(Cache(str(shop)).folder).st_mode) == 0o700


class Planted:
    def __init__(self, sign):
        self.sign = sign

    def __reduce__(self):
        return Path.touch, (self.sign,)


def test_a_cache_is_never_unpickled_nor_taken_from_the_project(shop, tmp_path, monkeypatch):
    expected = tiebreak("check", cwd=shop, status=1).stdout
    for path in filter(Path.is_file, Path(Cache(str(shop)).folder).rglob("*")):
        path.write_bytes(pickle.dumps(Planted(tmp_path / "ran")))
    assert tiebreak("check", cwd=shop, status=1).stdout == expected
    assert not (tmp_path / "ran").exists()

    with monkeypatch.context() as planting:
        for name in (".cache/tiebreak", ".tiebreak", ".tiebreak_cache"):
            planting.setenv("TIEBREAK_CACHE_DIR", str(shop / name))
            Cache(str(shop)).write_with_stamps("check", {}, {"findings": [], "accepted": 0})
        assert "No findings" in tiebreak("check", cwd=shop).stdout  # so it would be believed, if it were read
    assert tiebreak("check", cwd=shop, status=1).stdout == expected


def rendered(markdown):
    return MarkdownIt().enable("table").render(markdown)


def test_selectors_values_and_file_names_stay_text_in_hovers(tmp_path):
    rule, name = f'[title="{MARKUP}"] {{ content: "{MARKUP}%d"; --a: "{MARKUP}" }}\n', "`<b id=x>[a](b)*.css"
    page = f'<link rel=stylesheet href="{name}"><link rel=stylesheet href=b.css><p title="{MARKUP}" class="{MARKUP}">'
    commit(write(tmp_path, {"index.html": page, name: rule % 1, "b.css": rule % 2}))
    with Editor(tmp_path, {"textDocument": {"hover": {"contentFormat": ["markdown"]}}}) as editor:
        editor.open("b.css")
        editor.open("index.html")
        editor.type("b.css", "**2", "**3")
        assert editor.capture_after(lambda: editor.save("b.css"))["state"] != "failed"
        places = [("b.css", "[title"), ("b.css", "content"), ("b.css", "--a"), ("index.html", "href=b.css")]
        for html in (rendered(editor.hover(*place)) for place in places):
            assert "&lt;b id=x&gt;" in html
            assert not re.search(r'<b id|<img|<strong>e<|href="(?!file:)', html), html


def test_test_names_stay_text_in_hovers_the_terminal_and_annotations(tmp_path):
    name, case = f"{MARKUP}\x1b[2J\n::error::planted", DATA / "shifts/terminal"
    report = json.loads((case / "reports/vitest-strict.json").read_text())
    for test in (test for file in report["testResults"] for test in file["assertionResults"]):
        test["title"] = test["fullName"] = name
    source = (case / "src/CodeFence.tsx").read_text()
    write(tmp_path, {"src/CodeFence.tsx": source, "test-results/vitest.json": json.dumps(report)})
    for kind in ("text", "github"):
        output = tiebreak("shifts", "--format", kind, cwd=tmp_path, status=1).stdout
        assert "planted" in output
        assert not re.search(r"\x1b|^\s*::error::planted", output, re.M)
    with Editor(tmp_path) as editor:
        editor.open("src/CodeFence.tsx")
        assert "planted" in str(editor.sees("src/CodeFence.tsx", "layout-shift"))
        html = rendered(editor.hover("src/CodeFence.tsx", "data-block"))
    assert not re.search(r'<b id|src="d"|<strong>e<|href="(?!file:)', html), html


@pytest.mark.parametrize(("user", "expected"), [(1000, [True, False]), (0, [False])])
def test_the_sandbox_is_given_up_only_where_it_cannot_start(tmp_path, run, monkeypatch, user, expected):
    refusal = 'case "$*" in *--no-sandbox*) ;; *) echo "No usable sandbox!" >&2; exit 1;; esac'
    gate = Gate(tmp_path / "site", monkeypatch, refusal)
    monkeypatch.setattr(os, "geteuid", lambda: user)

    async def start():
        async with Studio() as studio:
            await studio.browser()

    run(start())
    assert ["--no-sandbox" not in line for line in gate.log.read_text().splitlines()] == expected
