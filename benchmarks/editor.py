"""Typing, hover, start-up and `check`, beside their peers: python -m benchmarks.editor [INPUT...]"""

import json
import random
import re
import statistics
import sys
import time

import psutil

from benchmarks.common import (
    COMMAND,
    admin_lte,
    generated,
    installed,
    layered,
    median_time,
    p95,
    scratch_folder,
    seconds,
)
from tests.support.lsp import PULL, Editor
from tests.support.projects import ROOT, copy_shop, write

SEED, KEYSTROKES = 103, 20
INPUTS = {
    "21-files": (lambda folder: generated(folder, SEED), "static/css/07.css"),
    "1-file": (lambda folder: generated(folder, SEED, 1), "static/css/00.css"),
    "1-layer": (lambda folder: layered(folder, SEED), "static/css/00.css"),
    "adminlte": (lambda folder: admin_lte(folder, "adminlte.css"), "dist/css/adminlte.css"),
    "adminlte-min": (lambda folder: admin_lte(folder, "adminlte.min.css"), "dist/css/adminlte.min.css"),
    "shop": (copy_shop, "css/components.css"),
}
PEER_SETTINGS = {
    ".stylelintrc.json": json.dumps({"rules": {"no-duplicate-selectors": True, "no-descending-specificity": True}}),
    "biome.json": json.dumps({"files": {"maxSize": 20_000_000}}),
}
PLACES = {
    "value": (r"(?<=:)\s*\d", "1"),
    "selector": (r"\.[a-z]{3}", "x"),
    "brace": (r";", "{"),
    "comment": (r";", "/*"),
}
RULE = " .new { color: rgb(1 2 3) }"  # typed key by key, with no closer put in by the editor


def session(command, root, path, with_typing=True):
    start, rng, results = time.perf_counter(), random.Random(SEED), {}
    editor = Editor(root, PULL, {"captureOnSave": False}, command)
    editor.open(path)
    editor.pull(path)
    results["start"] = time.perf_counter() - start
    editor.at("hover", path, "{")

    def keystroke(start, end, text):
        change = editor.change(path, start, end, text)
        return seconds(lambda: (editor.notify("textDocument/didChange", change), editor.pull(path)))

    for kind, (pattern, text) in PLACES.items() if with_typing else ():
        offsets = [match.end() for match in re.finditer(pattern, editor.texts[path])]
        offsets = rng.choices(offsets, k=KEYSTROKES // 2 if kind in ("value", "selector") else 2)
        results[kind] = p95(
            [each for at in offsets for each in (keystroke(at, at, text), keystroke(at, at + len(text), ""))]
        )
    for at in rng.choices([m.end() for m in re.finditer("}", editor.texts[path])], k=3 * with_typing):
        pulled = None
        for number, key in enumerate(RULE[:-1]):
            editor.splice(path, at + number, at + number, key)
            if not pulled or editor.answers.pop(pulled, None):  # like VS Code, it has one pull under way at a time
                pulled = editor.start_request("textDocument/diagnostic", editor.document(path))
            time.sleep(0.12)
        end = at + len(RULE) - 1
        results["rule"] = max(results.get("rule", 0), keystroke(end, end, RULE[-1]))
        keystroke(at, end + 1, "")
    offsets = rng.choices(
        [match.end() for match in re.finditer(r"\.[a-z]{3}|color", editor.texts[path])], k=60 * with_typing
    )
    places = [{**editor.document(path), "position": editor.position(path, at)} for at in offsets]
    for method in ("hover", "definition", "codeAction") if with_typing else ():
        more = [
            {"range": {"start": p["position"], "end": p["position"]}, "context": {"diagnostics": []}} for p in places
        ]
        requests = (place | extra for place, extra in zip(places, more, strict=True))
        results[method] = p95(
            [seconds(lambda m=method, p=params: editor.request(f"textDocument/{m}", p)) for params in requests]
        )
    results["MB"] = psutil.Process(editor.process.pid).memory_info().rss / 2**20
    editor.process.kill()
    return results


def main(names):
    peers = installed("vscode-langservers-extracted@4", "stylelint@16", "@biomejs/biome@2")
    for name in names:
        with scratch_folder() as scratch:
            make, path = INPUTS[name]
            root = write(make(scratch / "site"), PEER_SETTINGS)
            peer, mine = [peers / "vscode-css-language-server", "--stdio"], [COMMAND, "lsp"]
            theirs, ours = session(peer, root, path), session(mine, root, path)
            commands = peer, [*mine, "--no-cache"], mine, [sys.executable, ROOT / "benchmarks/empty_server.py"]
            starts = [[session(each, root, path, False)["start"] for each in commands] for _ in range(5)]
            theirs["start"], ours["start"], cached, least = map(statistics.median, zip(*starts, strict=True))
            print(f"{name}: ours / vscode-css-language-server, in ms (p95); {ours.pop('MB'):.0f} MB")
            for key, value in [("start, pygls", least), ("start, cached", cached), *ours.items()]:
                peer = theirs[key.partition(",")[0]]
                print(f"  {key:14} {value * 1000:7.1f} / {peer * 1000:7.1f}  {peer / value:5.2f}x")
            sheets = list(root.rglob("*.css"))
            check = [COMMAND, "check", "--format", "json"]
            for label, mine, peer in (
                (
                    "check, no cache / stylelint",
                    [*check, "--no-cache"],
                    [peers / "stylelint", "--config", ".stylelintrc.json", "--formatter", "json", *sheets],
                ),
                ("check, cached / Biome", check, [peers / "biome", "lint", *sheets]),
            ):
                mine, peer = (median_time(*command, cwd=root) for command in (mine, peer))
                print(f"  {label}: {mine:.2f} s / {peer:.2f} s  {peer / mine:.2f}x", flush=True)


main(sys.argv[1:] or INPUTS)
