"""Takes a snapshot, measuring only what it cannot take from another variant or from the last capture."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import cycle
from operator import itemgetter

from msgspec import Struct
from msgspec.structs import replace

from tiebreak.capture.dependence import channels, digest
from tiebreak.capture.errors import Failure
from tiebreak.capture.impact import Plan, Planner, edited
from tiebreak.capture.inventory import Variant
from tiebreak.capture.site import Scene, Site
from tiebreak.capture.studio import TABS_PER_WORKER, Job, Studio
from tiebreak.capture.tab import Tab, Values
from tiebreak.capture.targets import Batch, Reading
from tiebreak.capture.tree import DiskTree
from tiebreak.cascade.text import Span

Progress = Callable[[int, int], None]  # measurements done, and in all
Row = tuple[Values | None, ...]  # one target's values in each variant
_JOB_SIZE = 1_500  # measurements: small enough to share out evenly and to cancel quickly


class Shot(Struct, eq=False):
    """One page of a snapshot."""

    batch: Batch
    scene: Scene
    planner: Planner
    rows: dict[str, Row]
    problems: dict[str, str]  # the keys that were left out, and why


class Snapshot(Struct, eq=False, weakref=True):
    site: Site
    variants: Sequence[Variant]
    shots: dict[str, Shot]
    browser: str
    measured: int  # how many elements were read from the browser for it

    def __repr__(self) -> str:
        """Short, because asyncio.run formats its task's result as it ends."""
        return f"<Snapshot of {', '.join(self.shots)}>"

    @property
    def size(self) -> int:
        return sum(len(shot.rows) for shot in self.shots.values()) * len(self.variants)

    @property
    def files(self) -> set[str]:
        """Its pages, their sheets, and whatever links those."""
        scenes = [shot.scene for shot in self.shots.values()]
        sheets = {sheet.file for scene in scenes for sheet in scene.sheets.values()}
        linking = {site.file for scene in scenes for site in scene.page.sites.values() if isinstance(site, Span)}
        return sheets | linking | {scene.document.file for scene in scenes}

    def require_current(self, tree: DiskTree, consequence: str = "its result would be out of date") -> None:
        if changed := tree.outdated(self.files):
            raise Failure(f"{changed[0]} changed during the capture, so {consequence}")

    def notes(self) -> Iterator[str]:
        """What the capture lacks."""
        for url in dict.fromkeys(url for shot in self.shots.values() for url in shot.scene.page.lacks):
            yield f"The capture lacks {url}, which is not in the project"
        for name, shot in self.shots.items():
            yield from (f"{name}: {key} is left out: {why}" for key, why in shot.problems.items())


def record(reading: Reading, values: Values) -> dict[str, str]:
    """Values by property. Those past the reading are custom properties, as names and values in turn."""
    names = reading.resolved + reading.computed
    named = dict(zip(names, values, strict=False))
    if len(values) > len(names):
        named.update(zip(values[len(names) :: 2], values[len(names) + 1 :: 2], strict=True))
    return named


@lru_cache(maxsize=1024)
def _merger(reading: Reading, length: int) -> Callable[[Values], Values]:
    """Given a shape's values followed by a colour's, picks each property from its own channel."""
    names = reading.resolved + reading.computed
    picks = [at + length * (at < len(names) and not channels(names[at])[0]) for at in range(length)]
    return itemgetter(*picks) if length > 1 else lambda both: tuple(both[at] for at in picks)


def _assemble(plan: Plan, reading: Reading, measured: dict[int, Values | None], earlier: Row | None) -> Row:
    shapes, colors = (
        [measured[source] for source in sources] if sources else earlier
        for sources in (plan.shape_from, plan.color_from)
    )
    merged: dict[tuple[int, int], Values | None] = {}
    row = []
    for shape, color in zip(shapes or colors or (), colors or shapes or (), strict=True):
        if (key := (id(shape), id(color))) not in merged:
            merged[key] = (
                _merger(reading, len(shape))(shape + color) if shape and color and shape is not color else shape
            )
        row.append(merged[key])
    return tuple(row)


class _Shoot:
    """The work on one page."""

    def __init__(self, batch: Batch, scene: Scene, variants: Sequence[Variant], earlier: Shot | None) -> None:
        self.batch, self.scene, self.variants = batch, scene, variants
        self.written = edited(earlier.scene, scene) if earlier and earlier.batch is batch else None
        self.earlier = earlier if self.written is not None else None
        self.survey = self.earlier.planner.survey if self.earlier else None
        self.plans: dict[int, Plan] = {}
        self.measured: defaultdict[int, dict[int, Values | None]] = defaultdict(dict)

    def plan(self, is_pruned: bool) -> Iterator[list[tuple[int, list[int]]]]:
        """Yields jobs: variants that share a screen, each with the targets to measure in it."""
        assert self.survey
        if self.earlier and not self.written:
            self.shot = replace(self.earlier, scene=self.scene)
            return
        planner = Planner(self.scene, self.batch, self.survey, self.variants)
        self.shot = Shot(self.batch, self.scene, planner, {}, dict(self.batch.refused))
        if self.earlier and self.written:
            self.shot.rows.update(self.earlier.rows)
            planner.after(self.earlier.planner, self.written)
        every = tuple(range(len(self.variants)))
        wanted: defaultdict[int, list[int]] = defaultdict(list)
        for index, (target, found) in enumerate(zip(self.batch.targets, self.survey.targets, strict=True)):
            if found.problem:
                self.shot.problems[target.key] = found.problem
            elif plan := planner.plan(index) if is_pruned else Plan(every, every):
                self.plans[index] = plan
                for variant in plan.measured:
                    wanted[variant].append(index)
        jobs: defaultdict[object, list[tuple[int, list[int]]]] = defaultdict(list)
        for variant, targets in sorted(wanted.items()):
            for start in range(0, len(targets), _JOB_SIZE):
                jobs[self.variants[variant].screen, start].append((variant, targets[start : start + _JOB_SIZE]))
        yield from jobs.values()

    async def measure(self, work: list[tuple[int, list[int]]], tab: Tab) -> None:
        planner, wanted = self.shot.planner, [(self.variants[variant], targets) for variant, targets in work]
        rows = await tab.measure(self.scene, self.batch, planner.survey, wanted, planner.shortcuts)
        for (variant, targets), row in zip(work, rows, strict=True):
            for index, values in zip(targets, row, strict=True):
                self.measured[index][variant] = values

    def finish(self) -> Shot:
        for index, plan in self.plans.items():
            target = self.batch.targets[index]
            reading, earlier = self.batch.readings[target.reading], self.shot.rows.get(target.key)
            self.shot.rows[target.key] = _assemble(plan, reading, self.measured[index], earlier)
        return self.shot


_Planned = tuple[_Shoot, list[tuple[int, list[int]]]]


async def capture(
    studio: Studio,
    site: Site,
    batches: Sequence[Batch],
    variants: Sequence[Variant],
    earlier: Snapshot | None = None,
    progress: Progress | None = None,
    is_pruned: bool = True,
) -> Snapshot:
    """With `earlier`, a capture of the same batches, only what the edits since then can reach is measured."""
    shots = earlier.shots if earlier and earlier.variants == variants and earlier.browser == studio.version else {}

    def prepare() -> list[_Shoot]:
        scenes = [site.scene(batch.page) for batch in batches]
        for sheet in (sheet for scene in scenes for sheet in scene.sheets.values()):
            digest(sheet)
        return [_Shoot(b, scene, variants, shots.get(b.page.name)) for b, scene in zip(batches, scenes, strict=True)]

    studio.warm_up()
    await asyncio.sleep(0)  # the browser starts up while the sheets are parsed
    shoots = await asyncio.to_thread(prepare)
    done = total = 0

    def plan(shoots: list[_Shoot]) -> "asyncio.Future[list[_Planned]]":
        return asyncio.get_running_loop().run_in_executor(None, _plan_all, shoots, is_pruned)

    async def survey(shoot: _Shoot, planning: "list[asyncio.Future[list[_Planned]]]", tab: Tab) -> None:
        shoot.survey = await tab.survey(shoot.scene, shoot.batch, variants)
        planning.append(plan([shoot]))  # while other pages load

    async def measure(shoot: _Shoot, work: list[tuple[int, list[int]]], tab: Tab) -> None:
        nonlocal done
        await shoot.measure(work, tab)
        done += sum(len(targets) for _, targets in work)
        if progress:
            progress(done, total)

    # Pages are taken a few sets of sheets at a time, so that each set is loaded once however many there are.
    stages = list(dict.fromkeys(shoot.scene.markup.stage for shoot in shoots))
    for start in range(0, len(stages), TABS_PER_WORKER):
        group = [
            s for stage in stages[start : start + TABS_PER_WORKER] for s in shoots if s.scene.markup.stage == stage
        ]
        touches = cycle(dict.fromkeys(variant.touch for variant in variants))  # any will do, so each kind warms up
        planning = [plan([shoot for shoot in group if shoot.survey])]
        await studio.run(Job(s.scene, next(touches), partial(survey, s, planning)) for s in group if s.survey is None)
        planned = [job for jobs in await asyncio.gather(*planning) for job in jobs]
        total += sum(len(targets) for _, work in planned for _, targets in work)
        places = {shoot: (stages.index(shoot.scene.markup.stage), at) for at, shoot in enumerate(group)}
        # A change of screen makes the browser index every sheet again.
        planned.sort(key=lambda job: (places[job[0]][0], variants[job[1][0][0]].screen, places[job[0]][1]))
        await studio.run(Job(s.scene, variants[work[0][0]].touch, partial(measure, s, work)) for s, work in planned)
    finished = await asyncio.to_thread(lambda: {shoot.batch.page.name: shoot.finish() for shoot in shoots})
    return Snapshot(site, variants, finished, studio.version, total)


def _plan_all(shoots: list[_Shoot], is_pruned: bool) -> list[_Planned]:
    return [(shoot, work) for shoot in shoots for work in shoot.plan(is_pruned)]
