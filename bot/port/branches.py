"""The local branch of a backport. One that exists is used or left alone, and never moved."""

from collections.abc import Iterator
from itertools import count, takewhile

from bot.git.engine import find_present
from bot.model.change import Sibling
from bot.port.project import Project
from bot.port.session import Job, Session
from bot.rules.lines import head_for, is_above_a_branch, nearest_first


def earlier_branch(project: Project, session: Session, job: Job) -> tuple[str, str] | None:
    """The name and tip of one that holds this backport already."""
    local, taken = _local(project), _taken(project)
    repo, fixes = project.repo, (session.fix, *session.together)
    for name in takewhile(taken.__contains__, _names(project, session, job)):
        if (tip := local.get(name)) and not repo.is_ancestor(tip, job.onto):
            # Each by its own number, or a mention of the fix would vouch for the others too.
            found = [find_present(repo, fix.commits, tip, pr=fix.number) for fix in fixes]
            if found[0] and all(found) and not repo.is_ancestor(found[0].commit or tip, job.onto):
                return name, tip
    return None


def unmerged_siblings(project: Project, session: Session, job: Job) -> Iterator[Sibling]:
    """The person's own branches for other lines, nearest first."""
    lines = {line.target: (line, own[0].tip) for line, own in project.lookup.lines}
    lines |= {other.target: (other.line, other.onto) for other in session.jobs}
    del lines[job.target]
    for line in nearest_first([line for line, _ in lines.values()], job.line):
        other = Job(line.version, line.target, lines[line.target][1], "", [])
        if found := earlier_branch(project, session, other):
            base = project.repo.merge_base(other.onto, found[1])
            yield Sibling(base or other.onto, found[1], line.target)


def make_branch(project: Project, session: Session, job: Job) -> str:
    local, taken = _local(project), _taken(project)
    for name in _names(project, session, job):
        if local.get(name) == job.tip:
            break
        if name not in taken and not is_above_a_branch(name, taken):
            project.git("branch", "--no-track", "--", name, job.tip)
            break
        project.say("name-taken", name=name, is_local=name in local, remote=project.fork)
    return name


def _names(project: Project, session: Session, job: Job) -> Iterator[str]:
    """The bot's own names, by which it links the PR whatever its description says."""
    fix = session.fix
    stem = f"backport-{fix.commits[-1][:8]}-{job.target}"
    if fix.number:
        stem = head_for(job.line, project.clone.branches, fix.number)
    return (stem if n == 1 else f"{stem}-{n}" for n in count(1))


def _local(project: Project) -> dict[str, str]:
    rows = project.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
    return dict(row.split() for row in rows.splitlines())


def _taken(project: Project) -> set[str]:
    """Also on the remote that it will be pushed to."""
    tracking = project.clone.tracking.values()
    return {*_local(project), *(b.name for b in tracking if b.ref == f"{project.fork}/{b.name}")}
