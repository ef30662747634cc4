"""unresolved-link: a page loads a sheet that is not in the project, so findings and captures lack it."""

from tiebreak.cascade.checks.draft import Draft
from tiebreak.cascade.limits import MAX_IMPORT_DEPTH, MAX_LOADS
from tiebreak.cascade.linker import BrokenLink
from tiebreak.cascade.text import shorten

CODE = "unresolved-link"
REMOTE_CODE = "remote-sheet"
_REASONS = {
    "missing": "is not a file of this project",
    "remote": "is remote",
    "uncompiled": "is not CSS yet (link the built sheet, with a source map)",
    "too many": f"is past the limit of {MAX_LOADS:,} sheets a page, {MAX_IMPORT_DEPTH} imports deep",
}


def report(link: BrokenLink) -> Draft:
    message = f"{shorten(link.url, 100)} {_REASONS[link.reason]}, so findings and captures lack its rules"
    if link.reason in ("remote", "uncompiled"):
        return Draft(
            REMOTE_CODE if link.reason == "remote" else CODE, "information", message, link.site, (), (link.url,)
        )
    return Draft(CODE, "warning", message, link.site, (), (link.url,))
