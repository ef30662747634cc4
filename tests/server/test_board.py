import json

import pytest

from tests.support.cascades import Generator
from tests.support.edits import Editing
from tests.support.projects import analyse, findings
from tiebreak.cascade.text import Span
from tiebreak.server.lsp.board import Board
from tiebreak.server.lsp.client import Client
from tiebreak.server.lsp.diagnostics import encode
from tiebreak.server.lsp.documents import Documents
from tiebreak.server.workspace import Workspace


@pytest.fixture
def follow(tmp_path):
    """Gives a function that takes an edit, and asserts that the diagnostics are those of a fresh analysis."""

    def start(files):
        analysis, documents = analyse(dict(files)), Documents(Client(None), str(tmp_path), tmp_path.as_uri())
        board, texts = Board(Workspace(str(tmp_path)), documents, analysis), analysis.sources.files.texts
        board.update(None)

        def edit(file, text):
            old, texts[file] = texts[file], text
            analysis.update([file])
            shown, fresh = board.update({file: old}), findings(analyse(dict(texts)))
            assert {path: items for path, items in shown.items() if items} == encode(fresh, documents, texts.get)
            assert board.findings_at(Span(file, 0, len(text))) == [each for each in fresh if each.span.file == file]

        return edit

    return start


@pytest.mark.parametrize("seed", range(20))
def test_diagnostics_after_edits_equal_those_of_a_fresh_analysis(follow, seed):
    editing = Editing(seed)
    edit, random = follow(editing.files), Generator(seed).random
    for _ in range(25):
        file = editing.edit()[1]
        edit(file, text := editing.files[file])
        at = random.randint(0, len(text))
        edit(
            file, text[:at] + random.choice(["\n", "\r", " ", "😀", "/*", "{", "}"]) + text[at + random.randrange(3) :]
        )


def test_a_style_element_that_takes_the_place_of_another(follow):
    page = "<!doctype html>\n<style>a{top:0;top:1px}</style>\n\n<style>a{top:0;top:1px}</style>"
    follow({"a.html": page})("a.html", page.replace("html>", "html><style></style>"))


def test_a_sheet_that_is_also_the_source_of_a_built_one(follow):
    source, mapping = ".a{top:0}.a{top:1px}", {"sources": ["a.css"], "mappings": "AAAA,GAAG"}
    built = {"out.css": source + "/*# sourceMappingURL=out.map */", "out.map": json.dumps(mapping)}
    edit = follow({"a.css": source, **built})
    for text in (source + "\n", "\n" + source, source):
        edit("a.css", text)
