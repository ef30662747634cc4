import re
import shlex
import subprocess

import pytest

from tests.support.projects import ROOT, TIEBREAK, commit, edit, tiebreak

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples():
    """The commands of each shell block and workflow."""
    for page in PAGES:
        text = page.read_text("utf-8").replace("origin/$GITHUB_BASE_REF", "HEAD")
        for block in re.findall(r"```(?:sh|yaml)\n(.*?)```", text, re.S):
            if lines := re.findall(r"^(?:-? +run: )?tiebreak ([^|\n]*)", block, re.M):
                yield pytest.param([shlex.split(line, comments=True) for line in lines], id=page.name)


@pytest.mark.parametrize("shown", list(examples()))
def test_the_commands_that_a_page_shows_do_their_job(shown, shop):
    if ["init"] in shown:
        (shop / "tests/css_snapshot/inventory.json").unlink()
    elif any("snapshot" in arguments for arguments in shown):
        tiebreak("snapshot", "--write-baseline", cwd=shop)
    commit(shop)
    edit(shop / "css/tokens.css", "14px", "3px")
    for arguments in shown:
        result = subprocess.run([*TIEBREAK, *arguments], cwd=shop, capture_output=True, text=True)
        assert result.returncode in (0, 1), (arguments, result.stderr)
        assert result.stdout, arguments


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {"", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    reached = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            reached.add(target := (page.parent / path).resolve() if path else page)
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors(target), (page, anchor)
    assert set(PAGES[2:]) <= reached
