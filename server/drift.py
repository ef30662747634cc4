"""A capture's outcome as findings."""

import json
from collections.abc import Iterator

from tiebreak.capture.changes import Cause
from tiebreak.cascade.findings import Finding, Related, Severity
from tiebreak.cascade.selector_parser import parse_selector
from tiebreak.cascade.text import Span, shorten
from tiebreak.server.monitor import NO_VALUES, Outcome

CODE = "style-drift"
MAX_ELEMENTS = 10
MAX_CAUSES_TRACED = 50  # tracing a cause's former winner runs the cascade


def _related(cause: Cause, fallback: Span, is_traced: bool) -> Iterator[Related]:
    if is_traced and (former := cause.former_winner()):
        yield Related(*former)
    examples = {(change.page, change.element): change for change in reversed(cause.leading)}
    for element in cause.elements(cause.leading)[:MAX_ELEMENTS]:
        change = examples[element]
        text = f"{shorten(change.element, 100)} ({change.page}): {change.property}: {change.before} → {change.after}"
        yield Related((is_traced and cause.markup(element)) or fallback, text)


def _where_declared(outcome: Outcome, page: str, key: str, inventory: str) -> Span:
    """The last rule for a bench selector, or else the element's entry in the inventory."""
    shot, selector = outcome.current.shots[page], parse_selector(key)
    found = next(
        (f for t, f in zip(shot.batch.targets, shot.planner.survey.targets, strict=True) if t.key == key), None
    )
    rules = (
        (rule for rule, each in shot.planner.dependence.rules_reaching(found.names) if each == selector)
        if found
        else ()
    )
    if spans := [shot.scene.sheets[rule.place.anchor.sheet].span(rule.selector_place) for rule in rules]:
        return spans[-1]
    written = json.dumps(key, ensure_ascii=False)
    start = max(0, outcome.current.site.sources.text(inventory).find(written))
    return Span(inventory, start, start + len(written) * bool(start))


def drift_findings(outcome: Outcome, inventory: str) -> list[Finding]:
    """`inventory` is that file's path from the root: what has no line of its own goes there."""
    severity: Severity = "warning" if outcome.baseline else "information"
    home = Span(inventory, 0, 0)
    findings = []
    for number, cause in enumerate(outcome.drift.causes.values()):
        related = tuple(_related(cause, cause.span or home, number < MAX_CAUSES_TRACED))
        findings.append(
            Finding(
                CODE,
                severity,
                cause.message,
                cause.span or home,
                related,
                details={"cause": number, "elements": len(cause.elements())},
            )
        )
    for page, key in outcome.unexplained:
        message = f"{shorten(key)} ({page}) differs from the baseline; {NO_VALUES}{outcome.browser_note}"
        findings.append(Finding(CODE, severity, message, _where_declared(outcome, page, key, inventory)))
    if outcome.out_of_step:
        message = f"The inventory and the baseline are out of step: {'; '.join(outcome.out_of_step[:5])}"
        findings.append(Finding(CODE, severity, message, home))
    return findings + [
        Finding("unmeasured-edit", "information", f"Not measured: {e.reason}", e.span) for e in outcome.drift.unmeasured
    ]
