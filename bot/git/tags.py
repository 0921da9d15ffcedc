"""What a release tag is measured against, and whether it holds a commit."""

from bot.git import content
from bot.git.arrivals import Landed
from bot.git.holdings import LineRefs
from bot.git.landings import landings
from bot.git.queries import committed_at, descendants
from bot.git.repository import Repository
from bot.model.landing import Revert, Tag


def before(repo: Repository, tag: Tag, by_version: tuple[Tag, ...], mainline: str) -> Tag:
    """The line's tag before this one or else, without a name, where the line left the mainline.

    Ancestry outranks the version, by which v8.0.3-rc1 would come after v8.0.3.
    """
    later = descendants(repo, tag.commit, {other.commit for other in by_version}) - {tag.commit}
    place = by_version.index(tag)
    lower = [other for other in by_version[:place] if other.commit not in later]
    higher = (o for o in by_version[place:] if o.commit not in later and o.commit != tag.commit)
    earlier = [*(other for other in higher if repo.is_ancestor(other.commit, tag.commit)), *lower]
    if earlier:
        last = earlier[-1]
        newer = descendants(repo, last.commit, {other.commit for other in earlier}) - {last.commit}
        return next((other for other in reversed(earlier) if other.commit in newer), last)
    # Not the merge base, which moves when the line is merged back into the mainline.
    since = repo.rev_list("--first-parent", mainline, f"^{tag.commit}")
    fork = next(iter(repo.workshop.commit(since[-1]).parents), since[-1]) if since else mainline
    return Tag("", fork, committed_at(repo, fork))


def holds_fix(repo: Repository, fix: Landed, line: LineRefs, carriers: tuple[Landed, ...]) -> bool:
    """Whether the line's one tag does. If it has the fix's revert too, the files must show it."""
    tag, edit = line.tags[0].commit, content.edit_of(repo, fix.commits[0], fix.commits[-1])

    def survives(revert: Revert | None) -> bool:
        if not (revert and revert.is_commit and repo.is_ancestor(revert.commit, tag)):
            return True
        undoing = content.edit_of(repo, revert.commit, revert.commit)
        return content.has(repo, edit, tag) or content.lacks(repo, undoing, tag)

    return any(each.tag and survives(each.revert) for each in landings(repo, fix, line, carriers))


def holds(repo: Repository, commit: str, source: str, tag: Tag) -> bool:
    """For a commit that has no PR. `source` is the tip of a branch that has it."""
    own = Landed(0, repo.clues(commit).subject, (commit,))
    traced = landings(repo, own, LineRefs(source, tag.commit, (tag,)))
    is_there = content.has(repo, content.edit_of(repo, commit, commit), tag.commit)
    return is_there or any(landing.tag for landing in traced)


def brings(repo: Repository, commit: str, fix: tuple[str, ...]) -> bool:
    """Whether the commit makes a fix's change or a part of it, whatever its message says."""
    own, whole = content.edit_of(repo, commit, commit), content.edit_of(repo, fix[0], fix[-1])
    paths = set(content.paths_of(repo, own))
    if not paths <= set(content.paths_of(repo, whole)):
        return False
    parents = repo.workshop.commit(fix[0]).parents[:1]
    return content.has(repo, own, fix[-1]) and not any(content.has(repo, own, p) for p in parents)
