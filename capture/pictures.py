"""Pictures of single elements, for reports."""

from collections.abc import Sequence
from functools import partial

from tiebreak.capture.inventory import Variant
from tiebreak.capture.snapshot import Shot
from tiebreak.capture.studio import Job, Studio
from tiebreak.capture.tab import Tab

Sitter = tuple[Shot, str, Variant]  # a page, an element's key, and the variant to show it in


async def pictures(studio: Studio, sitters: Sequence[Sitter]) -> list[str | None]:
    """Each as a PNG in base64, or None where the element has no box."""
    taken: list[str | None] = [None] * len(sitters)

    async def take(number: int, tab: Tab) -> None:
        shot, key, variant = sitters[number]
        index = next(at for at, target in enumerate(shot.batch.targets) if target.key == key)
        found = shot.planner.survey.targets[index]
        if not found.problem:
            taken[number] = await tab.picture(shot.scene, shot.batch, index, found.tree, variant)

    await studio.run(
        Job(shot.scene, variant.touch, partial(take, number)) for number, (shot, _, variant) in enumerate(sitters)
    )
    return taken
