import json
import re
import shutil

import pytest

from tests.support.projects import DATA, tiebreak, write
from tiebreak.capture.errors import Failure
from tiebreak.capture.shifts.model import cumulative_layout_shift
from tiebreak.capture.shifts.recorder import AsyncRecorder, UnexpectedLayoutShiftError
from tiebreak.server.shift_reports import ShiftReports
from tiebreak.server.workspace import Workspace

EXPECTED = json.loads((DATA / "shifts/expected.json").read_text())


def reports_of(root):
    workspace = Workspace(str(root))
    return ShiftReports(workspace, workspace.tree())


def placed(root, text):
    reports = reports_of(root)
    return [(reports.sources.where(each.span), each) for each in reports.findings([reports.read("report", text)])]


def sample(name):
    return (DATA / "shifts" / name).read_text("utf-8")


def silvery(*blocks, reason="unexpected"):
    rects = {"fromRect": {"x": 0, "y": 0, "width": 4, "height": 1}, "toRect": {"x": 3, "y": 4, "width": 4, "height": 1}}
    shifts = [
        {"blockId": block, **rects, "frameTimestamp": n, "reflowReason": reason} for n, block in enumerate(blocks)
    ]
    return json.dumps({"shifts": shifts, "cumulativeScore": 0, "unexpectedShifts": []})


@pytest.mark.parametrize("name", EXPECTED)
def test_every_expected_shift_is_shown_or_folded_into_its_parent(name):
    found = placed(DATA / "shifts" / name.partition("/")[0], sample(name))
    shown = [
        (where, each.details)
        for where, each in found
        if each.severity == "warning" and (each.details or {}).get("block")
    ]
    for entry in EXPECTED[name]:
        at = f"{entry['file']}:{entry['line']}"
        is_shown = any(where == at and details["score"] == pytest.approx(entry["score"]) for where, details in shown)
        assert is_shown or any(entry["block"] in details["folded"] for _, details in shown), entry
    assert {where for where, _ in shown} <= {f"{entry['file']}:{entry['line']}" for entry in EXPECTED[name]}
    assert bool(found) == ("clean" not in name)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: re.sub(r"(?m)^", "2027-01-02T15:00:38.1234567Z ", text),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "noise about nothing\n" * 150_000 + text + "more noise\n" * 100_000,
    ],
    ids=["timestamps", "crlf", "huge"],
)
@pytest.mark.parametrize("name", ["vitest-strict.ansi.txt", "bun-toequal.txt", "vitest-debug-log.txt"])
def test_logs_as_ci_saves_them(name, change):
    text = sample(f"terminal/reports/{name}")
    assert placed(DATA / "shifts/terminal", change(text)) == placed(DATA / "shifts/terminal", text)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("vitest-strict.txt", {34: 2}), ("vitest-toequal.json", {17: 3, 26: 2, 35: 7}), ("vitest-strict.verbose.txt", {})],
)
def test_lost_shifts_are_counted_on_the_tests_line(name, expected):
    found = placed(DATA / "shifts/terminal", sample(f"terminal/reports/{name}"))
    lost = {where: each.details["lost"] for where, each in found if each.details.get("lost")}
    assert lost == {f"tests/chat.test.tsx:{line}": count for line, count in expected.items()}


def test_the_path_chooses_among_candidates_and_a_tie_is_not_guessed(tmp_path):
    project = """
        --- App.tsx
        const App = () => <Box id="app"><Box id="left"><Panel /></Box><Box id="right"><other-panel /></Box></Box>
        --- Panel.tsx
        export function Panel() { return <Box id="title" onClick={() => a > b} /> }
        --- OtherPanel.vue
        <template><div id="title"><i :id="`row-${n}`"></i></div></template>
    """
    blocks = ["#app > #left > #title", "#app > #right > #title > #row-7", "#title", "#nowhere"]
    found = {each.details["block"]: where for where, each in placed(write(tmp_path, project), silvery(*blocks))}
    assert [found[block] for block in blocks] == ["Panel.tsx:1", "OtherPanel.vue:1", "report:1", "report:1"]


def test_settings_classify_blocks_and_storms_are_one_finding(tmp_path):
    write(
        tmp_path,
        {"a.tsx": '<a id="row-1"/>\n<b id="bar"/>', "tiebreak.toml": '[shifts.reasons]\n"row-*" = "content-arrival"'},
    )
    (_, row), (_, bar) = placed(tmp_path, silvery("#list > #row-1", *["#bar"] * 6))
    assert (row.severity, bar.severity) == ("hint", "warning")
    assert "score 20" in bar.message
    assert "shifted 6 times" in bar.message


@pytest.mark.parametrize("name", ["cls-report.json", "vitest-strict.junit.xml"])
def test_a_report_that_is_cut_short_names_its_line(tmp_path, name):
    with pytest.raises(Failure, match=r"report:\d+: the report is cut short"):
        placed(tmp_path, sample(f"terminal/reports/{name}")[:900])


def test_a_newer_passing_run_clears_an_older_failure(tmp_path):
    shutil.copytree(DATA / "shifts/terminal", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("reports"))
    write(tmp_path, {".gitignore": "test-results", "test-results/a.txt": sample("terminal/reports/vitest-strict.txt")})
    tiebreak("shifts", cwd=tmp_path, status=1)
    write(
        tmp_path,
        {"junit.xml": re.sub(r"(?s)<failure.*?</failure>", "", sample("terminal/reports/vitest-strict.junit.xml"))},
    )
    assert "unexpectedShifts: 0" in tiebreak("shifts", cwd=tmp_path).stdout


def test_the_gate_and_the_budget():
    root, report = DATA / "shifts/terminal", sample("terminal/reports/cls-report.json")
    assert (
        "| unexpectedShifts: 5 | cumulativeScore: 1283.0" in tiebreak("shifts", cwd=root, stdin=report, status=1).stdout
    )
    tiebreak("shifts", "-", "--budget", 1283, cwd=root, stdin=report)
    tiebreak("shifts", "-", "--budget", 1282, cwd=root, stdin=report, status=1)
    assert "not a layout-shift report" in tiebreak("shifts", "src/Chat.tsx", cwd=root, status=2).stderr


def test_cls_is_the_worst_cluster():
    entries = json.loads(sample("web/reports/layout-shift-raw.json"))
    frames = [(each["startTime"], each["value"]) for each in entries if not each["hadRecentInput"]]
    assert cumulative_layout_shift(frames) == pytest.approx(json.loads(sample("web/reports/web-vitals.json"))["value"])
    assert cumulative_layout_shift([(time, 1) for time in range(0, 9000, 900)]) == 6


def causes(root, page):
    output = tiebreak("shifts", "--record", page, "--format", "json", cwd=root, status=1).stdout
    return {
        each["line"]: (each["related"][0]["file"], each["related"][0]["line"])
        for each in json.loads(output)["findings"]
    }


def test_recording_names_the_cause_of_all_three_shifts(tmp_path):
    shutil.copytree(DATA / "shifts/web/public", tmp_path / "public")
    image = dict.fromkeys((15, 19, 22, 24), ("public/index.html", 13))
    assert causes(tmp_path, "public/index.html") == {11: ("public/app.js", 3), 20: ("public/styles.css", 8), **image}


def test_recording_names_a_late_sheet(tmp_path):
    page = """<!doctype html><link rel=stylesheet href=first.css>
        <link rel=stylesheet href="late.css" media=print onload="this.media='all'"><h1>Title</h1>
        <p id=text>Text</p>"""
    write(tmp_path, {"index.html": page, "first.css": "h1{height:40px}", "late.css": "h1{height:200px}"})
    assert causes(tmp_path, "index.html") == {3: ("index.html", 2)}


def test_the_async_recorder(run, studio, monkeypatch):
    async def scenario():
        page = await (await studio.browser()).new_page()
        await page.set_content(
            "<div id=top style='height:9px'></div><p id=text style='margin:0 auto;width:200px'>Text</p><div style='height:3000px'>"
        )
        recorder = AsyncRecorder(page)

        async def capture(change, classifier=None):
            await recorder.begin(classifier)
            await change
            await recorder.wait_for_layout_stable(100)
            return await recorder.end()

        def grow(height):
            return page.evaluate(f"document.getElementById('top').style.height = '{height}px'")

        with pytest.raises(RuntimeError, match="No layout-shift capture"):
            await recorder.end()
        await recorder.begin()
        with pytest.raises(RuntimeError, match="already begun"):
            await recorder.begin()
        recorder.cancel()
        recorder.cancel()
        [shift] = (await capture(grow(109))).unexpected_shifts
        assert (shift.block_id, shift.to_rect.y - shift.from_rect.y) == ("body > p#text", 100)
        monkeypatch.setenv("TIEBREAK_STRICT", "2")
        assert [s.reflow_reason for s in (await capture(grow(9), lambda *_: "animation")).shifts] == ["animation"]
        with pytest.raises(UnexpectedLayoutShiftError, match="p#text") as raised:
            await capture(grow(209))
        assert (len(raised.value.shifts), raised.value.score > 0) == (1, True)
        for harmless in ("text.style.height = '90px'", "scrollTo(0, 100)"):
            assert (await capture(page.evaluate(harmless))).unexpected_shifts == []
        assert (await capture(page.set_viewport_size({"width": 700, "height": 700}))).unexpected_shifts == []
        monkeypatch.setenv("TIEBREAK_STRICT", "2,!cls")
        await page.evaluate("scrollTo(0, 0)")
        await page.wait_for_timeout(600)  # the resize counts as input for half a second
        assert (await capture(grow(9))).unexpected_shifts
        await page.close()

    run(scenario())
