"""Plans every safe fix in a project."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial

from msgspec import Struct

from tiebreak.capture.rewriting import EditableTree, EditedTree
from tiebreak.cascade.analysis import Analysis
from tiebreak.cascade.checks import dead_declaration, redeclared_selector
from tiebreak.cascade.checks.draft import Draft
from tiebreak.cascade.refactor.fixes import Fix, merges, removals
from tiebreak.cascade.refactor.patches import DOUBTFUL, applied, patches
from tiebreak.cascade.refactor.workshop import Workshop
from tiebreak.cascade.sheet import Place, Rule
from tiebreak.cascade.text import counted
from tiebreak.server.proposal import Proposal, benched
from tiebreak.server.workspace import Workspace

_FIXABLE = (dead_declaration.CODE, redeclared_selector.CODE)


class Fixes(Struct, frozen=True):
    proposal: Proposal
    removed: int  # declarations
    merged: int  # blocks
    notes: list[str]  # on what was left

    @property
    def saved_bytes(self) -> int:
        tree = self.proposal.tree
        return sum(
            (tree.root / path).stat().st_size - len(tree.encoded(text or "", path))
            for path, text in self.proposal.texts.items()
        )

    def summary(self, is_done: bool) -> str:
        if not self.proposal.texts:
            return "Nothing to fix."
        remove, merge = ("Removed", "merged") if is_done else ("Would remove", "merge")
        size = f"{counted(abs(self.saved_bytes), 'byte')} {'fewer' if self.saved_bytes >= 0 else 'more'}"
        return (
            f"{remove} {counted(self.removed, 'dead declaration')} and {merge} "
            f"{counted(self.merged, 'redeclared block')} in {counted(len(self.proposal.texts), 'file')}: {size}."
        )


class _Fixer:
    def __init__(self, workspace: Workspace, may_edit: Callable[[str], bool], named: Collection[str]) -> None:
        self.workspace, self.may_edit = workspace, may_edit
        self.tree = EditableTree(workspace.root, workspace.settings.exclude)
        self.edited = EditedTree({}, self.tree)
        self.analysis = Analysis(self.edited, workspace.options)
        self.analysis.placement.unmapped = named
        self.analysis.update()
        self.steps: list[Callable[[Workshop], Iterator[Fix]]] = [
            partial(removals, is_wanted=self.is_wanted),
            *(partial(merges, is_wanted=self.is_wanted, may_edit=may_edit, is_upward=way) for way in (True, False)),
        ]

    def is_wanted(self, draft: Draft) -> bool:
        """Whether `check` would show it."""
        placement = self.analysis.placement
        if not isinstance(draft.place, Place) or not self.may_edit(placement.span(draft.place).file):
            return False
        return bool(self.workspace.shown([placement.finding(draft)]))

    def run(self, tolerance: int) -> Fixes:
        texts: dict[str, str] = {}
        done, touched, idle = Counter[str](), list[Rule](), 0
        while idle < len(self.steps):  # one fix can clear the way for another
            step = self.steps[0]
            fixes = [each for each in step(Workshop(self.analysis, tolerance)) if each[0].safety.risk <= tolerance]
            idle = 0 if fixes else idle + 1
            if not fixes:
                self.steps.append(self.steps.pop(0))
                continue
            done.update(each.kind for each, _ in fixes)
            touched += [rule for _, rule in fixes]
            changed = applied(patches(each for each, _ in fixes), self.analysis.sources.text)
            texts |= changed
            self.edited.texts.update(changed)
            self.analysis.update(changed)
        workshop = Workshop(self.analysis)
        proposal = Proposal(self.tree, dict(sorted(texts.items())), benched(workshop, dict.fromkeys(touched)))
        return Fixes(proposal, done["remove"], done["merge"], list(self.notes(workshop)))

    def notes(self, workshop: Workshop) -> Iterator[str]:
        fixable = (each for each in self.analysis.drafts() if each.code in _FIXABLE and self.is_wanted(each))
        sheets = {workshop.sheet(each.place) for each in fixable if isinstance(each.place, Place)}
        for sheet in sorted(sheets, key=lambda each: each.key):
            if refusal := workshop.refusal(sheet):
                is_built = self.analysis.placement.is_built(sheet)
                yield f"Left alone: {refusal}{'. Name it to fix it all the same' * is_built}."
        if any(each.safety == DOUBTFUL for step in self.steps for each, _ in step(workshop)):
            yield "More blocks can be merged safely for the known markup only; --known-markup does so."


def plan_fixes(
    workspace: Workspace, may_edit: Callable[[str], bool], named: Collection[str] = (), known_markup: bool = False
) -> Fixes:
    """A built sheet is fixed only if it is among the `named` files."""
    return _Fixer(workspace, may_edit, named).run(int(known_markup))
