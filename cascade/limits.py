"""What is refused rather than analysed, so that no input takes long. docs/limits.md lists these."""

from collections.abc import Sequence

from tiebreak.cascade.logic import Condition

MAX_DEPTH = 64
MAX_SELECTOR_SIZE = 10_000
MAX_LOADS = 5_000
MAX_IMPORT_DEPTH = 100
MAX_RIVALS = 250
MAX_CONDITIONS = 50
MAX_TEMPLATE_STEPS = 100_000
MAX_TEMPLATE_GROWTH = 4 << 20
MAX_CLASS_EXPRESSION = 10_000
CROWDED = f"more than {MAX_RIVALS} rivals, or {MAX_CONDITIONS} different conditions, compete"


def rivals_within_limits(conditions: Sequence[Condition]) -> int:
    """How many of a contest's rivals, from the strongest, are compared. Each pair of conditions is a search."""
    seen = set()
    for number, condition in enumerate(conditions):
        seen.add(condition)
        if number == MAX_RIVALS or len(seen) > MAX_CONDITIONS:
            return number
    return len(conditions)
