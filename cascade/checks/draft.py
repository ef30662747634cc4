"""A finding whose places still move with their blocks, so that it outlives edits elsewhere."""

from collections.abc import Callable

from msgspec import Struct

from tiebreak.cascade.findings import Severity
from tiebreak.cascade.sheet import Place
from tiebreak.cascade.text import Span

MAX_RELATED = 20


class Rival(Struct, frozen=True, gc=False):
    place: Place | Span
    message: str
    decided_by: str = ""


class Draft(Struct, frozen=True, eq=False, gc=False):
    code: str
    severity: Severity
    message: str
    place: Place | Span
    rivals: tuple[Rival, ...] = ()
    identities: tuple[str, ...] = ()


class Project(Struct, frozen=True):
    """What checks ask about places."""

    span: Callable[[Place], Span]  # in the sheet itself
    is_own: Callable[[Place], bool]  # not a vendor's
    element: Callable[[int], tuple[str, Span]]  # as `<p class="note"> (index.html:1)`
