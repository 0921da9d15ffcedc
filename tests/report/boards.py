"""Seeded boards whose repositories share the names of lines and releases, but not their dates."""

from dataclasses import replace
from random import Random

from bot.model.backport import UNFINISHED, Backport, Gap, Promotion
from bot.model.reasons import Doubt, Reason
from bot.report.board import load_board
from tests.report.sample import APPROVAL, NOW, REVIEW, Sample, todo

REPOS = ("acme/core", "acme/aspnetcore", "other/core", "acme/sdk")
VERSIONS = ("7.0", "8.0", "8.0.1xx", "16.1", "16.10")
CALENDARS = (
    'calendar.overrides."2024-02" = { code_complete = 2024-01-13 }',
    'calendar.overrides."2024-02" = { code_complete = 2024-01-10 }',
    'calendar.overrides."2024-02" = { release_date = 2024-02-15 }',
    'calendar.extra."OOB #1, a/b?" = { code_complete = 2024-01-14, release_date = 2024-01-20 }',
)
STATES = (*UNFINISHED, "open", "open", "merged", "merged", "shipped", "dropped", "suggested")
PEOPLE = ("gc-dev", "debug-dev", "deps[bot]")


def generate(directory, seed):
    rng, sample = Random(seed), Sample(directory, REPOS)
    sample.file.write_text("".join(_table(rng, name) for name in REPOS))
    sample.reload()
    for repo in load_board(sample.store, sample.config, NOW).repos:
        state, fixes = sample.states[repo.name], range(1, rng.randint(3, 8))
        backports = [
            _backport(rng, sample, repo, fix, line, 100 + 10 * fix + place)
            for fix in fixes
            for place, line in enumerate(repo.targets)
            if rng.random() < (0.8 if line in repo.lines else 0.2)
        ]
        state.gaps = tuple(
            Gap(f"{fix or 0:040x}", fix, "A hole", line.version, line.branch, "culprit", "a5f9700")
            for fix in (None, 50)
            for line in repo.lines
            if rng.random() < 0.3
        )
        url = repo.pull_url(900)
        state.promotions[900] = Promotion(repo.lines[0].branch, "2019-01", 900, url, "merged")
        sample.store.save(state, {}, fixes, backports)
    return sample


def _table(rng, name):
    lines = (
        f'[[repos.lines]]\nversion = "{version}"\nbranch = "release/{version}"\n'
        f"{rng.choice(CALENDARS) if rng.random() < 0.4 else ''}\n"
        for version in {"8.0": 0, **dict.fromkeys(rng.sample(VERSIONS, 2))}
        if version != "8.0" or rng.random() < 0.8
    )
    calendar = "" if name == REPOS[-1] else "calendar = {}"
    return f'[[repos]]\nname = "{name}"\n{calendar}\n{"".join(lines)}'


def _backport(rng, sample, repo, fix, line, pr):
    """Its release is the next one, a closed one as by an exception, or one it is deferred to."""
    state, owner, known = rng.choice(STATES), rng.choice(PEOPLE), repo.releases[line.branch]
    at = known.index(repo.upcoming[line.branch]) if known else 0
    placed = known and state not in ("dropped", "suggested")
    blockers = rng.sample([todo(owner), REVIEW, APPROVAL], rng.randint(1, 3))
    row = sample.make(
        pr,
        f"Fix {rng.choice(['crashes', 'a leak'])} in part {fix}",
        state,
        line.version,
        repo.name,
        fix=fix,
        owner=owner,
        line=line.branch,
        release=known[at + rng.choice([-1, 0, 0, 0, 1])] if placed else None,
        missed=(known[at - 1].id,) if placed and rng.random() < 0.2 else (),
        blockers=tuple(blockers) if state in ("open", "conflict") else (),
        release_blocker=rng.random() < 0.2,
        tag="v1" if state == "shipped" else None,
        security=fix == 2,
    )
    if state == "merged" and rng.random() < 0.4:
        row = replace(row, doubts=(Doubt(Reason.FIX_REVERTED, "Its fix was reverted."),))
    exposed = row.security and not row.holds
    return Backport(fix, replace(row, cancelled=exposed and state == "dropped"), exposed=exposed)
