"""What the statuses and check runs on a commit add up to."""

from collections.abc import Mapping

from bot.sandbox.model import App, CheckRun, CheckSuite, Repo, Status, User

PASSING = ("success", "neutral", "skipped")
ACTIONS = User(41898282, "github-actions[bot]", "Bot", "2018-07-30T09:30:16Z")
ACTIONS.app = App(15368, "github-actions", "", 0, workflows=False, administration=False)


def latest_statuses(repo: Repo, sha: str) -> list[Status]:
    return list({status.context.lower(): status for status in repo.statuses.get(sha, [])}.values())


def latest_runs(repo: Repo, sha: str) -> list[CheckRun]:
    """A re-run replaces a run of its own suite, but the runs of older suites stay."""
    return list({(run.suite, run.name): run for run in repo.check_runs.get(sha, [])}.values())


def counted_runs(repo: Repo, sha: str) -> list[CheckRun]:
    """Those that a required check is judged by: of each workflow, only the newest suite."""
    runs = [run for run in latest_runs(repo, sha) if run.suite.event != "workflow_dispatch"]
    newest = {run.suite.workflow: run.suite for run in sorted(runs, key=lambda r: r.suite.id)}
    return [
        run for run in runs if not run.suite.workflow or newest[run.suite.workflow] is run.suite
    ]


def outcomes(repo: Repo, sha: str, runs: list[CheckRun]) -> list[tuple[str, User, str]]:
    """The name, creator and state of each status and of the given runs."""
    statuses = [(s.context, s.creator, s.state) for s in latest_statuses(repo, sha)]
    return statuses + [(r.name, r.creator, r.conclusion or "pending") for r in runs]


def rollup(repo: Repo, sha: str) -> str | None:
    states = [state for _, _, state in outcomes(repo, sha, latest_runs(repo, sha))]
    return combine(states) if states else None


def suite_of_app(repo: Repo, sha: str, user: User) -> CheckSuite:
    suites = (run.suite for run in repo.check_runs.get(sha, []) if run.creator is user)
    return next(suites, None) or CheckSuite(repo.hub.new_narrow_id("suite"))


def run_workflow(
    repo: Repo, sha: str, name: str, jobs: Mapping[str, str | None], event: str, rerun: int | None
) -> int:
    hub, runs = repo.hub, repo.check_runs.setdefault(sha, [])
    if rerun is None:
        suite = CheckSuite(hub.new_narrow_id("suite"), name, event)
    else:
        suite = {run.suite.id: run.suite for run in runs}[rerun]
    for job, conclusion in jobs.items():
        number, status = hub.new_narrow_id("run"), "completed" if conclusion else "in_progress"
        runs.append(CheckRun(number, suite, sha, job, status, conclusion, None, ACTIONS, hub.now()))
    return suite.id


def recent_app(repo: Repo, context: str) -> int | None:
    """The id of the App, if it was one, that last reported this check."""
    statuses = [(s.created_at, s.context, s.creator) for on in repo.statuses.values() for s in on]
    runs = [(r.created_at, r.name, r.creator) for on in repo.check_runs.values() for r in on]
    reports = sorted(statuses + runs, key=lambda report: report[0])
    apps = [creator.app for _, name, creator in reports if name.lower() == context.lower()]
    return apps[-1].id if apps and apps[-1] else None


def combine(states: list[str]) -> str:
    if any(state not in (*PASSING, "pending") for state in states):
        return "failure"
    return "pending" if not states or "pending" in states else "success"


def answers(name: str, creator: User, context: str, app_id: int | None) -> bool:
    return name.lower() == context.lower() and app_id in (None, creator.app and creator.app.id)


def verdict(repo: Repo, sha: str, context: str, app_id: int | None) -> str:
    """A required check's state, in the word of GitHub's refusals unless it is "success"."""
    reports = outcomes(repo, sha, counted_runs(repo, sha))
    states = [state for name, by, state in reports if answers(name, by, context, app_id)]
    return combine(states).replace("failure", "failing") if states else "expected"
