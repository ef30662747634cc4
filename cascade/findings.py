"""What every check reports, and every interface shows."""

from typing import Any, Literal

from msgspec import Struct

from tiebreak.cascade.text import Span

Severity = Literal["error", "warning", "information", "hint"]


class Related(Struct, frozen=True, order=True, gc=False):
    span: Span
    message: str
    decided_by: str = ""


class Finding(Struct, frozen=True, gc=False):
    code: str
    severity: Severity
    message: str
    span: Span
    related: tuple[Related, ...] = ()
    identities: tuple[str, ...] = ()  # what it is about, in terms that survive edits elsewhere: one for each rival
    details: dict[str, Any] | None = None  # more keys for its JSON form


class Flaw(Struct, frozen=True):
    """What is wrong with a page or a script as a file."""

    kind: Literal["conflict", "cut short", "limit"]
    span: Span
    detail: str = ""
