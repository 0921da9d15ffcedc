"""Takes a fix from line to line, and stops where a person must look."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from bot.base.errors import ServicingError
from bot.git import engine
from bot.git.cautions import about_history
from bot.git.changeset import each_of
from bot.git.credits import described
from bot.git.history import BranchIndex
from bot.git.objects import Commit
from bot.git.resolver import Command, Resolver
from bot.git.worktree import TIMEOUT
from bot.model.change import Caution, Sibling, Trial
from bot.port import branches, naming, publishing
from bot.port.commits import adopt
from bot.port.desk import Desk, Leftover, place_for
from bot.port.project import Project
from bot.port.session import Job, Records, Session


def begin(project: Project, word: str, to: Sequence[str], together: Sequence[str]) -> Session:
    """Checks all that was asked for, and changes nothing but the remote's branches."""
    repo, _ = project.repo, project.me
    project.fetch()
    if project.clone.shallow or not project.lookup.lines:
        project.say("incomplete", shallow=project.clone.shallow, remote=project.remote or "origin")
    fix, lines = naming.fix_named(project, word), naming.lines_named(project, to)
    names = " ".join(together).replace(",", " ").split()
    others = list(dict.fromkeys(naming.fix_named(project, name) for name in names))
    mainline = None if project.options.insist else project.mainline
    if mainline and (revert := engine.reverted_by(repo, fix.commits, mainline.tip)):
        raise ServicingError(
            f"{mainline.name} reverted this fix in {revert[:12]}; to port it anyway, add --insist"
        )
    given = list(dict.fromkeys(commit for each in (*others, fix) for commit in each.commits))
    commits = sorted(given, key=lambda c: sum(repo.is_ancestor(other, c) for other in given))
    commits = commits if others else given
    jobs = [Job(ln.version, ln.target, at.tip, at.tip, list(commits)) for ln, at in lines]
    command = [word, "--to", *to, *(["--with", *names] if names else [])]
    return Session(project.git.where, command, project.options, fix, others, commits, jobs)


class Porting:
    """Saves after each step, and any step can be repeated, so that Ctrl-C loses nothing."""

    def __init__(self, project: Project, records: Records, session: Session) -> None:
        self._project, self._repo = project, project.repo
        self._records, self._session = records, session

    def go_on(self) -> None:
        """Until every line has its branch, or a conflict waits."""
        while (job := self._session.current) and not job.stop:
            if job.tip == job.onto and job.todo == self._session.commits:
                self._project.say("porting", job=job)
                self._at_once(job)
            if job.state == "due":
                self._next_commit(job) if job.todo else self._finish(job)
            self._records.save(self._session)

    def leftovers(self) -> list[Leftover]:
        job, desk = self._session.current, self._session.desk
        if not (job and job.stop and desk and self._desk().exists):
            return []
        return self._desk().leftovers(job.todo[0], job.tip, job.stop)

    def take_resolution(self) -> None:
        """Commits it, unless something is left."""
        if not ((job := self._session.current) and job.stop):
            return
        desk, commit, stop = self._desk(), job.todo[0], job.stop
        newer = self._newer_start(job)
        if newer and job.tip == job.onto:
            job.onto = job.tip = newer
            self._records.save(self._session)
        if desk.was_given_up(job.tip):
            self._project.say("again", job=job)
            job.stop = None
            return
        if self.leftovers():
            return
        if not desk.is_empty(job.tip):
            made = desk.commit(commit, job.tip, self._pick_of(commit))
            if newer in (None, job.onto):  # else it is mixed with the line's own work
                sibling = Sibling(job.tip, made, job.target, whole=True)
                self._session.resolutions.setdefault(commit, []).insert(0, sibling)
            by_hand = Trial("clean", cautions=(Caution("by-hand", stop.trial.files),))
            job.tip, job.trial = made, _joined(job.trial, by_hand)
        elif job.tip == job.onto and not job.todo[1:]:
            raise ServicingError(
                f"as it stands, this changes nothing on {job.target}. If the line does not need "
                "the fix, leave it out with `servicing-bot port --skip`"
            )
        job.todo, job.stop, self._session.desk_tree = job.todo[1:], None, desk.snapshot()
        self._records.save(self._session)

    def skip(self) -> None:
        if not (job := self._session.current):
            raise ServicingError("every line is ported, so there is none to skip")
        self._rescue()
        job.state, job.stop = "skipped", None
        self._records.save(self._session)

    def clear_desk(self) -> None:
        if self._session.desk:
            self._rescue()
            self._desk().remove()

    def _newer_start(self, job: Job) -> str | None:
        """The line's later commit that the person has rebased on or merged, if they have."""
        desk, line = self._desk(), self._project.clone.branches.get(job.target)
        start = self._repo.merge_base(desk.head, line.tip) if line and desk.exists else None
        return start if start and not self._repo.is_ancestor(start, job.tip) else None

    def _rescue(self) -> None:
        """Names a commit with what the person has done and no branch has, before that goes."""
        session, job = self._session, self._session.current
        commit = job.tip if job and job.tip != job.onto else None
        with suppress(ServicingError, OSError):  # a broken work tree must not bar the way out
            if session.desk and (tree := self._desk().snapshot(with_new=True)) != session.desk_tree:
                commit, session.desk_tree = self._desk().put_aside(tree), tree
        if commit:
            self._project.say("unfinished", commit=commit)

    def _at_once(self, job: Job) -> None:
        """All but a conflict is settled here."""
        project, session, fix = self._project, self._session, self._session.fix
        insist = bool(project.options.insist)
        there = engine.find_present(
            self._repo, fix.commits, job.onto, pr=fix.number, title=fix.title
        )
        if there and (there.conclusive or not insist):
            job.state, job.trial = "present", Trial("present", evidence=there)
        elif earlier := branches.earlier_branch(project, session, job):
            (job.branch, job.tip), job.state, job.reused, job.todo = earlier, "made", True, []
            made = self._records.trial_of(job.branch) or job.trial
            job.trial = _joined(made, Trial("clean", cautions=self._history(job)))
        elif not publishing.is_taken(project, session, job) and len(job.todo) > 1:
            # What the person has just resolved is known commit by commit, and comes first.
            siblings = () if session.resolutions else self._siblings(job)
            trial = self._attempt(job.todo, job.tip, siblings)
            if trial.commit and (trial.outcome == "clean" or trial.like):
                job.tip, job.trial = adopt(project, session, job, trial.commit), trial
                job.todo = []

    def _history(self, job: Job) -> tuple[Caution, ...]:
        """Since a branch was made, the line may have merged it and then reverted it."""
        repo, fix = self._repo, self._session.fix
        index = BranchIndex(repo, job.onto, fix.commits)
        return tuple(about_history(repo, index, each_of(repo, fix.commits, fix.number, fix.title)))

    def _next_commit(self, job: Job) -> None:
        project, session, commit = self._project, self._session, job.todo[0]
        own, options = session.resolutions.get(commit, []), project.options
        siblings = chain(own, self._siblings(job) if len(session.commits) == 1 else ())
        timeout = options.resolver_timeout or TIMEOUT
        resolver = Command(options.resolver, timeout) if options.resolver else None
        trial = self._attempt([commit], job.tip, siblings, resolver)
        # Nobody has seen what the line rules make, and it is wrong too often to go on unseen.
        if trial.files and not (trial.like or trial.resolved):
            session.desk = session.desk or place_for(project, self._records.folder)
            self._records.save(session)
            job.stop = self._desk().lay_out(commit, job.tip, self._pick_of(commit), trial, own)
            session.desk_tree = self._desk().snapshot()
            return
        if trial.commit:
            tip = adopt(project, session, job, trial.commit)
            job.tip, job.trial = tip, _joined(job.trial, trial)
        job.todo = job.todo[1:]

    def _finish(self, job: Job) -> None:
        if self._repo.tree_of(job.tip) == self._repo.tree_of(job.onto):
            job.state, job.trial = "present", Trial("present")
            return
        self._records.save(self._session)
        job.branch = branches.make_branch(self._project, self._session, job)
        self._records.keep_trial(job.branch, job.trial)
        job.state = "made"

    def _attempt(
        self,
        commits: Sequence[str],
        onto: str,
        siblings: Iterable[Sibling],
        resolver: Resolver | None = None,
    ) -> Trial:
        session = self._session
        last = next(f for f in (session.fix, *session.together) if commits[-1] in f.commits)
        return engine.attempt(
            self._repo,
            commits,
            onto,
            pr=last.number,
            title=last.title,
            adapt=self._project.policy.adapt,
            insist=True,
            squashed=self._squashed(),
            committer=self._project.me,
            siblings=siblings,
            resolver=resolver,
        )

    def _siblings(self, job: Job) -> Iterator[Sibling]:
        yield from branches.unmerged_siblings(self._project, self._session, job)
        if not self._session.together:  # one of the fix alone would pass for those too
            commits = self._session.fix.commits
            yield from self._project.lookup.siblings(commits, job.onto, job.target)

    def _pick_of(self, commit: str) -> Commit:
        """The author and message that the engine would have given it."""
        fixes = (self._session.fix, *self._session.together)
        subjects = {f.commits[-1]: f"{f.title} (#{f.number})" for f in fixes if f.number}
        return described(self._repo, [commit], self._squashed(), subjects)

    def _squashed(self) -> dict[str, tuple[str, ...]]:
        return {f.commits[0]: f.squashed for f in (self._session.fix, *self._session.together)}

    def _desk(self) -> Desk:
        assert self._session.desk
        return Desk(self._project, self._session.desk)


def _joined(earlier: Trial, later: Trial) -> Trial:
    """What there is to say of two commits together."""
    return replace(
        later if later.outcome == "adapted" else earlier,
        files=tuple(dict.fromkeys(earlier.files + later.files)),
        places=earlier.places + later.places,
        left_out=earlier.left_out + later.left_out,
        cautions=tuple(dict.fromkeys(earlier.cautions + later.cautions)),
        differences=earlier.differences + later.differences,
    )
