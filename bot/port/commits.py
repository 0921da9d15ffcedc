"""Makes the engine's commits the person's own, as their `git cherry-pick` would have."""

import re
import time

from bot.git.messages import with_lines
from bot.git.objects import Commit
from bot.port.project import Project
from bot.port.session import Job, Session
from bot.port.terminal import Git


def own_copy(project: Project, pick: Commit, parent: str, at: int = 0, sign: bool = True) -> str:
    name, email, date = re.split(r" ?<|> ?", pick.decoded(pick.author), maxsplit=2)
    env = {
        "GIT_AUTHOR_NAME": name or email,
        "GIT_AUTHOR_EMAIL": email,
        "GIT_AUTHOR_DATE": f"@{date}",
        "GIT_COMMITTER_DATE": f"@{at or int(time.time())} {time.strftime('%z')}",
    }
    message = pick.text.encode()
    if project.options.signoff:
        message = with_lines(message, [b"Signed-off-by: " + project.me.spelled()])
    signs = sign and project.git.config("--type=bool", "commit.gpgSign") == "true"
    git = Git(project.git.where, env, ("i18n.commitEncoding=UTF-8",))
    return git("commit-tree", *(["-S"] if signs else []), "-p", parent, pick.tree, stdin=message)


def adopt(project: Project, session: Session, job: Job, made: str) -> str:
    """The picks from the job's tip up to `made`."""
    # A second that no other line uses, or two lines at one tip would share a head and its checks.
    now, tip = int(time.time()), job.tip
    at = now - (now - session.jobs.index(job)) % len(session.jobs)
    for commit in project.repo.rev_list("--reverse", made, f"^{job.tip}"):
        tip = own_copy(project, project.repo.workshop.commit(commit), tip, at)
    return tip
