"""A diff as one self-contained HTML page."""

import json
from base64 import b64encode
from hashlib import sha256
from pkgutil import get_data

from tiebreak.capture.pictures import pictures
from tiebreak.capture.studio import Studio
from tiebreak.server.monitor import Outcome
from tiebreak.server.report.records import Record, diff_record, location

PICTURES_PER_CAUSE = 3
MAX_PICTURES = 60


def _asset(name: str) -> str:
    return (get_data("tiebreak.server.report", f"assets/{name}") or b"").decode()


async def _pictures(outcome: Outcome, studio: Studio) -> list[Record]:
    sittings = []
    for cause in outcome.drift.causes.values():
        firsts = {(change.page, change.element): change for change in reversed(cause.leading)}
        real_first = sorted(cause.elements(cause.leading), key=lambda each: bool(cause.inquiries[each].target.trees))
        sittings += [
            (cause, firsts[element], cause.inquiries[element].blame) for element in real_first[:PICTURES_PER_CAUSE]
        ]
    sittings = sittings[:MAX_PICTURES]
    before = await pictures(
        studio, [(blame.old, c.element, cause.variants[c.variants[0]]) for cause, c, blame in sittings]
    )
    after = await pictures(
        studio, [(blame.new, c.element, cause.variants[c.variants[0]]) for cause, c, blame in sittings]
    )
    lines = outcome.current.site.sources.lines
    return [
        {
            "cause": cause.span and location(cause.span, lines),
            "element": change.element,
            "variant": change.variants[0],
            "before": old,
            "after": new,
        }
        for (cause, change, _), old, new in zip(sittings, before, after, strict=True)
        if old or new
    ]


async def html_report(outcome: Outcome, studio: Studio) -> str:
    record = diff_record(outcome) | {"pictures": await _pictures(outcome, studio)}
    record["variants"] = [variant.name for variant in outcome.current.variants]
    script, data = _asset("report.js"), json.dumps(record).replace("<", "\\u003c")
    checksum = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{checksum}'"
    return _asset("report.html").format(policy=policy, style=_asset("report.css"), data=data, script=script)
