"""What the statuses and check runs on a commit add up to."""

from bot.sandbox.model import CheckRun, Repo, Status, User

PASSING = ("success", "neutral", "skipped")


def latest_statuses(repo: Repo, sha: str) -> list[Status]:
    return list({status.context.lower(): status for status in repo.statuses.get(sha, [])}.values())


def latest_runs(repo: Repo, sha: str) -> list[CheckRun]:
    return list({(run.creator, run.name): run for run in repo.check_runs.get(sha, [])}.values())


def outcomes(repo: Repo, sha: str) -> list[tuple[str, User, str]]:
    """The name, creator and state of each status and check run."""
    statuses = [(s.context, s.creator, s.state) for s in latest_statuses(repo, sha)]
    runs = [(r.name, r.creator, r.conclusion or "pending") for r in latest_runs(repo, sha)]
    return statuses + runs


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
    reports = outcomes(repo, sha)
    states = [state for name, by, state in reports if answers(name, by, context, app_id)]
    return combine(states).replace("failure", "failing") if states else "expected"
