"""Reasons to look twice at a result that git was content with."""

from collections.abc import Collection, Iterable, Iterator

from bot.git.changelog import under_shipped
from bot.git.changeset import Changeset
from bot.git.fitting import unknown_names
from bot.git.history import BranchIndex
from bot.git.merge import replay
from bot.git.objects import shown
from bot.git.patch import MARKER
from bot.git.picking import Run, Step
from bot.git.presence import claims
from bot.git.repository import Repository
from bot.model.change import Caution


def about_result(repo: Repository, run: Run, tags: Collection[str] | None) -> list[Caution]:
    found = [pair for step in run.steps for pair in _about_step(repo, step)]
    if run.steps:
        misplaced = under_shipped(repo, run.steps[0].onto, run.steps[-1].tree, tags)
        found += [("changelog", place) for place in misplaced]
    found += [("skipped", fix.commits[0][:12]) for fix in run.skipped]
    return _grouped(found)


def about_history(
    repo: Repository, index: BranchIndex, fixes: Iterable[Changeset]
) -> list[Caution]:
    """Traces of a fix on the target that did not amount to its being there."""
    found = []
    for fix in fixes:
        namesakes = [commit for _, commit in claims(repo, index, fix)]
        own = [commit for commit in fix.commits if index.contains(commit)]
        picks = [pick for commit in fix.commits for pick in index.picks_of(commit)]
        for commit in (*own, *picks, *namesakes):
            if revert := index.revert_of(commit, fix.prs):
                found.append(("reverted", revert[:12]))
            elif commit in namesakes[:1]:
                found.append(("similar", commit[:12]))
    return _grouped(found)


def _about_step(repo: Repository, step: Step) -> Iterator[tuple[str, str]]:
    shop, fix = repo.workshop, step.fix
    if step.merge.union:
        plain = replay(repo, fix.before, fix.after, step.onto, attributes=False)
        yield from (("union", shown(path)) for path in plain.paths if path not in step.merge.paths)
    if step.adaptation:
        yield from (("moved", shown(path)) for path in step.adaptation.moved)
        yield from (("omitted", shown(path)) for path in step.adaptation.omitted)
        yield from (("not-taken", shown(path)) for path in step.adaptation.not_taken)
    originals = {change.path: change for change in shop.changes(fix.before, fix.after)}
    file_names = {path.rpartition(b"/")[2] for path in originals}
    changes = shop.changes(step.onto, step.tree)
    repo.download_changes(changes)
    for path, old, new in changes:
        if path.rpartition(b"/")[2] not in file_names:  # git pairs files that are only half alike
            yield "renamed", shown(path)
        before, after = shop.text(old) or b"", shop.text(new) or b""
        if _markers(after) > _markers(before):
            yield "markers", shown(path)
        if old and path in originals and originals[path].old != old:
            added = b"\n".join(set(after.split(b"\n")) - set(before.split(b"\n")))
            names = unknown_names(shop.text(originals[path].old) or b"", before, added)
            yield from (("unknown-names", shown(name)) for name in sorted(names))


def _markers(text: bytes) -> int:
    return len(MARKER.findall(text)) if b"<<<<<<<" in text or b">>>>>>>" in text else 0


def _grouped(found: Iterable[tuple[str, str]]) -> list[Caution]:
    subjects: dict[str, dict[str, None]] = {}
    for kind, subject in found:
        subjects.setdefault(kind, {})[subject] = None
    return [Caution(kind, tuple(names)) for kind, names in subjects.items()]
