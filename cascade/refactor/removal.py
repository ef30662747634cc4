"""Removes a dead declaration."""

from tiebreak.cascade.refactor.patches import Refactoring, Safety
from tiebreak.cascade.refactor.surgery import stretch_of, with_semicolon
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.sheet import Declaration
from tiebreak.cascade.text import shorten


def removal(workshop: Workshop, declaration: Declaration) -> Refactoring:
    sheet, what = workshop.sheet(declaration.place), f"Remove {shorten(declaration.text, 40)}, which never wins"
    winners = (workshop.sheet(each.winner.declaration.place) for each in workshop.analysis.defeats(declaration))
    doubts = (
        f"template tags in {each.file} may leave the winner out" for each in winners if workshop.is_templated(each)
    )
    if obstacle := workshop.refusal(sheet) or next(doubts, ""):
        return Refactoring("remove", what, Safety(obstacle))
    return Refactoring(
        "remove", what, cuts=((sheet, with_semicolon(sheet.text, stretch_of(sheet, declaration.place))),)
    )
