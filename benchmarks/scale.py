"""Every command and request, on inputs of growing size: python -m benchmarks.scale [INPUT...]"""

import random
import re
import shutil
import statistics
import sys

import psutil

from benchmarks import make_site
from benchmarks.common import COMMAND, generated, scratch_folder, seconds, timed
from tests.support.lsp import PULL, Editor
from tests.support.projects import ROOT, commit, copy_shop, write

SEED, REPEATS = 107, 7


def many_pages(folder, count):
    """Pages of ten sections each, which share the generated site's cascade, and have no inventory yet."""
    rng, files = random.Random(SEED), make_site.site(random.Random(SEED), 1, 21)
    links = "".join(re.findall(r"<link.*\n", files["static/index.html"]))
    for number in range(count - 1):
        sections = (make_site.section(rng, f"feature-panel{each}", False) for each in rng.sample(range(320), 10))
        files[f"static/pages/{number // 100}/{number}.html"] = make_site.document(links, "".join(sections))
    return write(folder, {name: text for name, text in files.items() if not name.startswith("tests/")})


def many_ignored(folder, count):
    """Half in a folder that is ignored whole, and half ignored one by one, beside files that are not."""
    files = {f"build/{number // 100}/{number}.css": "" for number in range(count // 2)}
    files |= {f"src/{number // 500}/{number}.o": "" for number in range(count // 2)}
    return write(copy_shop(folder), files | {".gitignore": "build/\n*.o\n"})


SHOP, SITE = ("css/components.css", "index.html"), ("static/css/07.css", "static/index.html")
INPUTS = {
    "shop": (copy_shop, SHOP),
    "scale-1": (lambda folder: generated(folder, SEED), SITE),
    "scale-10": (lambda folder: generated(folder, SEED, scale=10), SITE),
    "100-pages": (lambda folder: many_pages(folder, 100), SITE),
    "1000-pages": (lambda folder: many_pages(folder, 1_000), SITE),
    "10000-ignored": (lambda folder: many_ignored(folder, 10_000), SHOP),
    "100000-ignored": (lambda folder: many_ignored(folder, 100_000), SHOP),
}


def length_in(text):
    """Where the first length in pixels starts."""
    return re.search(r"(?m)^ +(padding|margin|font-size)[\w-]*: (?=\d+px)", text).end()


def commands(root, sheet):
    def run(*arguments):
        return timed(COMMAND, *arguments, cwd=root)

    text = (root / sheet).read_text()
    at = length_in(text)
    yield "check, no cache", (first := run("check"))[0]
    yield "check, memory in MB", first[2]
    yield "check, cached", run("check")[0]
    yield "explain", run("explain", f"{sheet}:{text.count(chr(10), 0, at) + 1}")[0]
    yield "order", run("order")[0]
    yield "shifts", run("shifts", *(ROOT / "examples/shop/reports").iterdir())[0]
    has_inventory = (root / "tests").exists()
    yield "init", run("init", *["--inventory", root.parent / "inventory.json"] * has_inventory)[0]
    yield "snapshot --write-baseline", (recorded := run("snapshot", "--write-baseline"))[0]
    yield "snapshot, memory in MB", recorded[2]
    commit(root)
    write(root, {sheet: f"{text[:at]}1{text[at:]}"})
    yield "snapshot, one edit", run("snapshot")[0]
    yield "diff, one edit", run("diff")[0]
    write(root, {sheet: text})


def refactorings(root, sheet):
    proposing, output, _ = timed(COMMAND, "split", sheet, "--parts", 2, cwd=root)
    yield "split, proposing", proposing
    yield "split --at", timed(COMMAND, "split", sheet, "--at", output.split()[-1], cwd=root)[0]
    yield "check --fix", timed(COMMAND, "check", "--fix", cwd=root)[0]


def requests(root, sheet, page):
    def median(action):
        return statistics.median(seconds(action) for _ in range(REPEATS))

    def start():
        editors.append(Editor(root, PULL))
        editors[0].open(sheet)
        editors[0].pull(sheet)

    def keystroke(path, at):
        editor.splice(path, at, at, "1")
        editor.pull(path)

    editors = []
    yield "start to diagnostics", seconds(start)
    with editors[0] as editor:
        editor.first_capture(timeout=600)
        editor.open(page)
        text, at = editor.texts[sheet], length_in(editor.texts[sheet])
        selector, declaration = re.search(r"(?m)^\.[\w-]+ \{", text)[0], text[at - 5 : at + 40]
        yield "hover, selector", median(lambda: editor.hover(sheet, selector))
        yield "hover, declaration", median(lambda: editor.at("hover", sheet, declaration))
        yield "hover, link", median(lambda: editor.hover(page, sheet))
        yield "definition", median(lambda: editor.at("definition", sheet, selector))
        context = {"includeDeclaration": True}
        yield "references, token", median(lambda: editor.at("references", sheet, "(--", context=context))
        yield "code actions, automatic", median(lambda: editor.offers(sheet, selector, triggerKind=2))
        yield "code actions, asked for", median(lambda: editor.offers(sheet, selector))
        yield "load order", median(lambda: editor.request("tiebreak/loadOrder", {}))
        yield "keystroke, sheet", median(lambda: keystroke(sheet, at))
        yield "save", editor.capture_after(lambda: editor.save(sheet), 600)["seconds"]
        yield "code lens", median(lambda: editor.request("textDocument/codeLens", editor.document(sheet)))
        yield "changes", median(lambda: editor.request("tiebreak/changes", {}))
        markup = editor.texts[page]
        yield "keystroke, page's text", median(lambda: keystroke(page, markup.rindex("</")))
        yield "keystroke, page's class", median(lambda: keystroke(page, markup.rindex('class="') + len('class="')))
        yield "server, memory in MB", psutil.Process(editor.process.pid).memory_info().rss / 2**20
    write(root, {sheet: text})


def main(names):
    for name in names:
        with scratch_folder() as scratch:
            make, (sheet, page) = INPUTS[name]
            root = make(scratch / "site")
            print(name)
            for steps in (commands(root, sheet), requests(root, sheet, page), refactorings(root, sheet)):
                for step, figure in steps:
                    print(f"  {step:28}{figure:10.4f}", flush=True)
                shutil.rmtree(scratch / ".cache", ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1:] or INPUTS)
