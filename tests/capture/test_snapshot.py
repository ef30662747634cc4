import json
import os
import random
import signal
import subprocess
import sys

import psutil
import pytest
from msgspec import convert
from playwright.async_api import BrowserContext

from benchmarks import make_site
from scripts.value_grammar import Writer
from tests.support.captures import cells, differences, run_edits, site_of
from tests.support.edits import Editing
from tests.support.processes import Gate, alive, browsers
from tests.support.projects import ROOT, tiebreak, write
from tests.support.servers import listener
from tiebreak.capture.baseline import dump, hashes
from tiebreak.capture.browser import find_browser
from tiebreak.capture.inventory import Inventory
from tiebreak.capture.site import Site
from tiebreak.capture.snapshot import capture
from tiebreak.capture.steady import families_read
from tiebreak.capture.studio import Studio
from tiebreak.capture.targets import batch_of
from tiebreak.capture.tree import DiskTree
from tiebreak.cascade.linker import Options

WIDE = {"name": "wide", "width": 1000, "height": 700}


def take(run, studio, site, properties, page, variants=(WIDE,), is_pruned=True, **more):
    pages = [{"name": "p", "url": "/index.html", **page}]
    inventory = convert({"properties": properties, "variants": variants, "pages": pages, **more}, Inventory)
    return run(
        capture(studio, site, [batch_of(inventory.pages[0], inventory)], inventory.variants, is_pruned=is_pruned)
    )


@pytest.fixture
def measure(run, studio):
    def values(css, body, *properties, entry=None, variants=(WIDE,), studio=studio, **more):
        site = site_of({"index.html": f"<!doctype html><link rel=stylesheet href=a.css><body>{body}", "a.css": css})
        elements = [{"key": "x", "selector": "#x", **(entry or {})}]
        taken = dump(take(run, studio, site, properties, {"elements": elements}, variants, **more))
        return [value for records in taken["p"].values() for value in records["x"].values()]

    return values


@pytest.fixture
def other_machine(run, tmp_path, monkeypatch):
    """A browser whose own defaults are not those that a capture pins."""
    flags = "--force-prefers-reduced-motion --force-device-scale-factor=2 --force-high-contrast"
    Gate(tmp_path / "site", monkeypatch, f'set -- "$@" {flags}')
    new_page = BrowserContext.new_page

    async def with_the_font_of_macos(context):
        session = await context.new_cdp_session(page := await new_page(context))
        await session.send("Page.setFontFamilies", {"fontFamilies": {"standard": "Times"}})
        return page

    monkeypatch.setattr(BrowserContext, "new_page", with_the_font_of_macos)
    yield (studio := Studio())
    run(studio.close())


def odd_site():
    editing = Editing(7)
    inventory = editing.inventory_json()
    inventory["pages"][0]["elements"] += [
        {"key": "é😀", "selector": "textarea", "lineRelativeProperties": ["max-height"]},
        {"key": "absent", "selector": "#absent"},
    ]
    inventory["pages"][1]["bench"] += ["a[data-x='1'].c1 > .c2:hover", "BODY .c3"]
    extra = "<script></script><noscript><p>x</noscript><textarea autofocus style=\"max-height:30lh;content:'é'\"></textarea>"
    editing.files["index.html"] = editing.files["index.html"].replace("<body>", f"<html class=c1><body>{extra}")
    return editing.files | {"tests/css_snapshot/inventory.json": json.dumps(inventory)}


@pytest.mark.parametrize(
    "files", [lambda: make_site.site(random.Random(5), 0.05, 3), odd_site], ids=["generated", "odd"]
)
def test_baseline_and_dump_equal_the_plain_snapshots(tmp_path, files):
    write(tmp_path, files())
    plain = [
        sys.executable,
        ROOT / "benchmarks/plain_snapshot.py",
        ".",
        "--baseline",
        "plain.json",
        "--dump",
        "all.json",
    ]
    subprocess.run(plain, cwd=tmp_path, check=True, env=os.environ | {"TIEBREAK_BROWSER": find_browser() or ""})
    tiebreak("snapshot", "--write-baseline", "--dump", "ours.json", cwd=tmp_path)
    read = lambda name: json.loads((tmp_path / name).read_bytes())  # noqa: E731
    assert read("ours.json") == read("all.json")
    assert read("tests/css_snapshot/baseline.json").items() >= read("plain.json").items()
    tiebreak("snapshot", "--baseline", "plain.json", cwd=tmp_path)


def test_incremental_captures_equal_full_ones_and_blame_the_edited_line(run, studio):
    async def all_runs():
        async with Studio() as cold:
            return [await run_edits(studio, cold, seed, 10) for seed in (1, 2, 3, 32)]

    results = run(all_runs())
    assert [fault for _, faults in results for fault in faults] == []
    assert [key for tally, _ in results for key in tally if "misblamed" in key] == []
    assert all(tally["changing"] and tally["measured"] < tally["cells"] for tally, _ in results)


TAGS = (
    "div span a h1 p ul li table tr td sub pre hr img dialog details summary fieldset legend marquee ruby rt svg text"
)


@pytest.mark.parametrize("seed", range(2))
def test_properties_that_are_read_once_are_the_same_in_every_variant(run, studio, seed):
    rng, writer = (
        random.Random(seed),
        Writer(json.loads((ROOT / "cascade/data/grammar.json").read_text())["productions"]),
    )
    names = [name[2:-2] for name in writer.productions if name[1] == "'"]
    rules, body = [], []
    for number, name in enumerate(names):
        values = {writer.random(f"<'{name}'>", rng).replace("px", "em") for _ in range(4)}
        rules.append(f".light #o{number} {{ {'; '.join(f'{name}: {value}' for value in sorted(values))} }}")
        outer, inner = rng.choices(TAGS.split(), k=2)
        body.append(f"<div><{outer} id=o{number}><{inner} id=i{number}>x</{inner}></{outer}></div>")
    style = "\n".join(rule for rule in rules if "attr(" not in rule)
    files = {"index.html": f"<!doctype html><style>.light {{ font-size: 20px }} {style}</style>{''.join(body)}"}
    elements = [{"key": (key := f"#{side}{number}"), "selector": key} for number in range(len(names)) for side in "oi"]
    variants = [WIDE, {**WIDE, "name": "light", "theme": "light"}]
    read, page = [name for name in names if families_read(name)], {"elements": elements}
    pruned, full = (take(run, studio, site_of(files), read, page, variants, is_pruned=each) for each in (True, False))
    assert len(pruned.shots["p"].planner.shortcuts.steady) > len(names)
    assert differences(cells(full), cells(pruned)) == {}


def test_scripts_are_removed_and_handlers_never_run(measure):
    body = "<script>document.body.className='ran'</script><p id=x></p><img src=a onerror=\"document.body.className='ran'\">"
    assert measure("#x:first-child{z-index:1} .ran #x{z-index:2!important}", body, "z-index") == ["1"]


def test_a_variant_never_shows_mid_transition(measure):
    css = "body{transition:color 99s;color:red} p{transition:color 99s} .light body{color:blue}"
    themes = [WIDE, {**WIDE, "name": "light", "theme": "light"}]
    assert measure(css, "<p id=x>", "color", variants=themes) == ["rgb(255, 0, 0)", "rgb(0, 0, 255)"]


def test_autofocus_is_removed(measure):
    assert measure("#x[autofocus], #x:focus{z-index:1}", "<input id=x autofocus>", "z-index") == ["auto"]


def test_animations_stand_at_their_start_and_stay_declared(measure):
    css = "p{animation:a 1s 0s} @keyframes a{from{opacity:.25}} @media (width<500px){p{z-index:1}}"
    variants = [WIDE, {**WIDE, "name": "narrow", "width": 400}]
    assert measure(css, "<p id=x>", "opacity", "animation-name", variants=variants) == ["0.25", "a"] * 2


def test_animations_that_run_on_between_measurements_are_rewound(measure):
    # The transition keeps the root displayed while it is hidden, so nothing else restarts the animation.
    css = "html{transition:display 99s allow-discrete} p{animation:a 9s linear} @keyframes a{from{opacity:.25}}"
    css += "".join(f"@media (width={width}px){{p{{z-index:{width}}}}}" for width in range(400, 410))
    variants = [{**WIDE, "name": str(width), "width": width} for width in range(400, 410)]
    assert measure(css, "<p id=x>", "opacity", variants=variants) == ["0.25"] * 10


def test_transitions_of_revealed_elements_are_finished(measure):
    css = "p{transition:opacity 99s} .hidden{opacity:0}"
    assert measure(css, "<p id=x class=hidden>", "opacity", entry={"unhide": True}) == ["1"]


def test_the_standard_font_is_pinned(measure, other_machine):
    assert measure("", "<p id=x>", "font-family", studio=other_machine) == ['"Times New Roman"']


def test_only_the_blink_font_alias_is_renamed(measure):
    css = "p{font-family:BlinkMacSystemFont,BlinkMacSystemFontX,serif}"
    assert measure(css, "<p id=x>", "font-family") == ['"system-ui", BlinkMacSystemFontX, serif']


def test_line_relative_properties_count_lines(measure):
    entry = {"lineRelativeProperties": ["max-height"]}
    assert measure("p{font-size:13px;max-height:30lh}", "<p id=x>", "max-height", entry=entry) == ["30lh"]


def test_images_are_not_loaded(measure):
    image = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='500' height='9'/>"
    assert measure("#x{width:fit-content}", f'<div id=x><img alt="" src="{image}"></div>', "width") == ["0px"]


def test_scrollbars_take_no_room(measure):
    assert measure("body{margin:0;height:9000px} p{padding-left:10%}", "<p id=x>", "padding-left") == ["100px"]


def test_media_features_are_pinned(measure, other_machine):
    query = "(prefers-reduced-motion:no-preference) and (forced-colors:none) and (resolution:1x) and (prefers-color-scheme:dark)"
    css = f"@media {query}{{p{{z-index:1}}}} @media (hover:none){{p{{z-index:2}}}}"
    variants = [WIDE, {**WIDE, "name": "touch", "touch": True}, {**WIDE, "name": "light", "colorScheme": "light"}]
    assert measure(css, "<p id=x>", "z-index", variants=variants, studio=other_machine) == ["1", "2", "auto"]


@pytest.mark.parametrize("entry", [{}, {"pseudo": "::before"}])
def test_geometry_is_pinned_as_computed(measure, entry):
    css = "p,p::before{content:'';display:block;width:50%;position:relative;top:2em}"
    assert measure(css, "<p id=x>text", entry=entry, computedProperties=["width", "height", "top"]) == [
        "50%",
        "auto",
        "32px",
    ]


def test_own_variant_keys_add_to_the_page_and_states_last_one_measurement(measure):
    css = ".own.dark [data-open=yes]{z-index:1} .own:not(.dark) [data-open]{z-index:2}"
    variants = [{**WIDE, "set": [{"selector": "html", "classes": ["dark"]}]}, {**WIDE, "name": "plain", "set": []}]
    entry = {"set": [{"selector": "#x", "attributes": {"data-open": "yes"}}]}
    assert measure(css, "<html class=own><p id=x>", "z-index", entry=entry, variants=variants) == ["1", "2"]


BENCHED = """.a + .b|.a ~ .b > .c|.a::before|.a:not(.b):not(:first-child):not(:last-child)|:is(#no:not(#no), .a) :where(b)|.a:has(> .b + i)
|li:nth-child(3):nth-last-child(2n+3)|p:nth-of-type(2)|:nth-child(2 of .k)|input:checked + label|.a:disabled|.a:not(:empty)|:invalid
|[href^=http][href$=http]|[class*=col-]|[lang="de" i]|.a:hover .b|a:focus-visible|.a:active:not(:focus)|.a:focus-within|body.x > .a
|html[dir=rtl] body .a|:root|.a::placeholder|.a::-webkit-slider-thumb:active|.md\\:hover|.a:only-child|:not(div)""".replace(
    "\n", ""
).split("|")


def test_the_bench_builds_what_each_selector_needs(run, studio):
    css = "".join(f"{selector}{{--s{number}:yes}}" for number, selector in enumerate(BENCHED)) + ".n{&:hover{--n:yes}}"
    names = [f"--s{number}" for number in range(len(BENCHED))] + ["--n"]
    site = site_of({"index.html": "<!doctype html><link rel=stylesheet href=a.css>", "a.css": css})
    snapshot = take(run, studio, site, names, {"benchSelectors": [*BENCHED, ".n:hover, .a:not(.a)", ":-moz-x"]})
    records = dump(snapshot)["p"]["wide"]
    assert [
        key for key, name in zip([*BENCHED, ".n:hover"], names, strict=True) if records.get(key, {}).get(name) != "yes"
    ] == []
    assert snapshot.shots["p"].problems == {
        ".a:not(.a)": "no markup that we can build matches it",
        ":-moz-x": "Chromium does not understand it",
    }


def test_a_snapshot_reaches_no_listener_and_no_private_file(run, studio, tmp_path):
    with listener() as (url, heard):
        url, secret = f"{url}/", "p{z-index:1}"
        page = f"""<!doctype html><meta http-equiv=refresh content="0;url={url}"><link rel=preconnect href={url}>
            <link rel=prefetch href={url}><link rel=stylesheet href={url}a.css><link rel=stylesheet href=.hidden.css>
            <link rel=stylesheet href=../outside.css><link rel=stylesheet href=linked.css>
            <style>@import "{url}"; p{{background:url({url})}}</style><p><img src={url}><iframe src={url}></iframe>"""
        write(tmp_path, {"site/index.html": page, "site/.hidden.css": secret, "outside.css": secret})
        (tmp_path / "site/linked.css").symlink_to(tmp_path / "outside.css")
        site = Site(DiskTree(tmp_path / "site"), Options())
        snapshot = take(run, studio, site, ["z-index"], {"elements": [{"key": "p", "selector": "p"}]})
    assert dump(snapshot)["p"]["wide"] == {"p": {"z-index": "auto"}}
    assert heard == []
    assert "linked.css" in " ".join(snapshot.notes())


@pytest.mark.parametrize("sign", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hung"])
def test_a_dead_browser_is_replaced(run, sign):
    editing, others = Editing(1), set(psutil.Process().children(recursive=True))
    batches = [batch_of(page, editing.inventory) for page in editing.inventory.pages]

    async def twice():
        async with Studio(patience=3) as studio:
            first = await capture(studio, site_of(editing.files), batches, editing.inventory.variants)
            started = set(psutil.Process().children(recursive=True)) - others
            for process in started.intersection(browsers(os.getpid())):
                process.send_signal(sign)
            return first, await capture(studio, site_of(editing.files), batches, editing.inventory.variants), started

    first, second, started = run(twice())
    assert hashes(first) == hashes(second)
    assert alive(started, 5) == []
