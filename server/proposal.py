"""Edits to a project that are written only once the browser has shown that they change nothing."""

import asyncio
import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from msgspec import Struct, field

from tiebreak.capture.discovery import discover
from tiebreak.capture.errors import Failure
from tiebreak.capture.inventory import read_inventory
from tiebreak.capture.proof import Touched, prove
from tiebreak.capture.rewriting import EditableTree, EditedTree, Texts
from tiebreak.capture.site import Site
from tiebreak.capture.snapshot import Progress
from tiebreak.capture.studio import Studio
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.sheet import Rule
from tiebreak.cascade.text import counted
from tiebreak.server.workspace import Workspace

_CASCADES_A_SHEET = 3
_MAX_CAUSES = 3
_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # as `patch` and git count them


def benched(workshop: Workshop, rules: Iterable[Rule]) -> Touched:
    """The rules, by some pages that load them in different ways."""
    touched = defaultdict(list)
    for rule in rules:
        for page in islice(workshop.pages_loading(rule.place.anchor.sheet), _CASCADES_A_SHEET):
            touched[page.name].append(rule)
    return touched


class Proposal(Struct, frozen=True):
    tree: EditableTree
    texts: Texts
    touched: Touched
    models: dict[str, str] = field(default_factory=dict)  # for each new file, the one whose encoding it takes

    def diff(self) -> Iterator[str]:
        for path, text in self.texts.items():
            old = self.tree.read(path)
            names = "/dev/null" if old is None else f"a/{path}", "/dev/null" if text is None else f"b/{path}"
            for line in difflib.unified_diff(_LINE.findall(old or ""), _LINE.findall(text or ""), *names):
                yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"

    async def carry_out(
        self, workspace: Workspace, studio: Studio, progress: Progress | None, veto: Callable[[], None] = lambda: None
    ) -> str:
        """Proves it and writes it, and returns the proof in words. `veto` may raise, just before the writing."""
        studio.warm_up()
        options, origin, path = workspace.options, workspace.settings.origin, workspace.inventory_path
        try:
            before = Site(self.tree, options, origin)
            inventory = read_inventory(path) if path.exists() else await asyncio.to_thread(discover, before)
            after = Site(EditedTree(self.texts, self.tree), options, origin)
            proof = await prove(studio, before, after, inventory, self.touched, progress)
            if causes := [cause.message for cause in proof.drift.causes.values()]:
                raise Failure(f"The edits would change the page: {'; '.join(causes[:_MAX_CAUSES])}")
            veto()
            self.tree.write(self.texts, self.models)
        except Failure as failure:
            raise type(failure)(f"{str(failure).removesuffix('.')}. Nothing was written.") from failure
        compared = f"{counted(proof.elements, 'element')} and {counted(proof.selectors, 'touched selector')}"
        unmeasured = f"; {proof.unmeasured:,} more cannot be measured, and rest on the analysis" * bool(
            proof.unmeasured
        )
        return f"No computed style changed on {compared} (digest {proof.digest}){unmeasured}."
