"""Pushes the finished branches, and opens their PRs as the bot would."""

from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import quote

from bot.base.clock import system_clock
from bot.base.errors import ServicingError
from bot.github.client import Client
from bot.loop.plan.opening import description
from bot.loop.plan.result import Voice
from bot.model.case import Attempt
from bot.model.pull import GHOST, Pull, same_name
from bot.port import remotes
from bot.port.project import Project
from bot.port.session import Job, Records, Session
from bot.rules.citations import Firmness, cited
from bot.rules.scene import Scene
from bot.wording.own import OwnWording
from bot.wording.templates import Wording


def is_taken(project: Project, session: Session, job: Job) -> bool:
    """Whether somebody's open PR says that it is this backport. If so, the job becomes that."""
    if not (project.github and project.pushes) or project.options.insist:
        return False
    number, commit = session.fix.number, session.fix.commits[-1]
    for pull in _open_pulls(project.github, job):
        said = cited(pull, project.github.name).items()
        claimed = [name for name, firmness in said if firmness is Firmness.CLAIMED]
        if any(commit.startswith(c) if isinstance(c, str) else c == number for c in claimed):
            job.state, job.pr, job.url = "taken", pull.number, pull.url
            return True
    return False


def publish(project: Project, records: Records, session: Session) -> None:
    """One line's failure does not hold up the others."""
    for job in session.jobs:
        if job.state == "made" or job.failure:
            job.failure = ""
            try:
                if project.pushes:
                    _publish(project, session, job)
            except ServicingError as error:
                job.failure = str(error)
            records.save(session)


def _publish(project: Project, session: Session, job: Job) -> None:
    if not project.fork:
        raise ServicingError("this clone has no remote to push to")
    github, home = project.github, project.address
    fork = remotes.address_of(project.git, project.fork, pushing=True) or home
    is_fork = fork and home and not same_name(fork.name, home.name)
    head = f"{fork.name.partition('/')[0]}:{job.branch}" if fork and is_fork else job.branch
    head_repo = fork.name if fork and is_fork else github.name if github else ""

    # Looked up afresh, since resolving takes a while and an answer may have been lost.
    pulls = _open_pulls(github, job) if github else []
    own = [p for p in pulls if p.head_branch == job.branch]
    own = [p for p in own if same_name(p.head_repo or "", head_repo)]
    if not own and is_taken(project, session, job):
        return
    project.say("pushing", job=job, remote=project.fork)
    ref = f"refs/heads/{job.branch}"
    push = ("push", "--quiet", "--set-upstream", "--no-follow-tags", "--", project.fork)
    if not project.online.aloud(*push, f"{ref}:{ref}"):
        advice = "" if is_fork else ". If you may not push there, add --fork REMOTE"
        raise ServicingError(f"git did not push to {project.fork}, for the reason above{advice}")
    job.state = "pushed"
    if own:
        job.state, job.pr, job.url = "opened", own[0].number, own[0].url
    elif github and project.info:
        title, body = _description(project, github, session, job)
        job.pr = github.open_pull(head, job.target, title, body, job.trial.outcome == "adapted")
        job.state, job.url = "opened", f"{project.info.url}/pull/{job.pr}"
    elif home:
        job.url = f"{home.url}/compare/{quote(job.target)}...{quote(head, safe='/:')}?expand=1"


def _open_pulls(github: Client, job: Job) -> list[Pull]:
    return [Pull(**fields) for fields in github.open_outlines(job.target)]


def _description(project: Project, github: Client, session: Session, job: Job) -> tuple[str, str]:
    assert project.info
    repo, fix, now, policy = project.repo, session.fix, system_clock(), project.policy
    fields = github.outline(fix.number) if fix.number else None
    # A number that was read from a commit's message may be another repository's.
    if fields and fields["state"] != "open" and fields["merge_commit"] in (None, *fix.commits):
        pull, overrides, own = Pull(**fields), project.config.templates, project.own.templates
    else:  # a team's own wording counts on a PR's number
        commit = fix.commits[-1]
        pull = Pull(0, fix.title, "", "", GHOST, "merged", "", commit, "", None, now, now)
        pull, overrides, own = replace(pull, merge_commit=commit), None, {}
        policy = policy.model_copy(update={"pr_title": None, "pr_body": None})

    picks = repo.rev_list(job.tip, f"^{job.onto}")
    picked = tuple(name for pick in picks for name in repo.clues(pick).picked_from)
    earlier = tuple(c for c in session.commits if c not in fix.commits and c.startswith(picked))
    also = tuple(f.number for f in session.together if f.number and f.commits[-1] in earlier)
    trial = job.trial
    if trial.like and not trial.like.pr:
        pr = next((each.pr for each in session.jobs if each.target == trial.like.branch), None)
        trial = replace(trial, like=replace(trial.like, pr=pr))
    attempt = Attempt(trial, tuple(session.commits), earlier, also)

    line = next((ln for ln, _ in project.lookup.lines if ln.target == job.target), job.line)
    line = next((ln for ln in policy.lines if ln.target == job.target), line)
    lines = () if job.target == project.info.default_branch else (line,)
    scene = Scene(policy, project.info, lines, {}, {}, project.login, now, now)
    with ExitStack() as stack:
        wording = stack.enter_context(OwnWording(overrides, own)) if own else Wording(overrides)
        return description(
            Voice(scene, wording, {}), pull, line, attempt, project.login, "", by_port=True
        )
