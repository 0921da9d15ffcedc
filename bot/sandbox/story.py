"""A servicing month. People act through the sandbox; whatever the bot does, it does by itself."""

import re

from bot.sandbox.people import Person
from bot.sandbox.stage import BRANCHES, HOTFIX_CLOSES, LAST_CLOSED, Stage, source

PDB, JSON = "src/crossgen/PdbWriter.cs", "src/libraries/Json/Reader.cs"
JIT, LINKER, GC = "src/jit/Fold.cs", "src/linker/Trim.cs", "src/gc/Heap.cs"
BAG, LAUNCH = "src/ConcurrentBag.cs", "src/Launch.cs"
JUSTIFICATION = """
## Customer Impact

{}

## Regression

Yes, since the last major release.

## Testing

A new test fails without the fix.

## Risk

Low: one line, on a path that was already failing.
"""


def play(stage: Stage) -> None:
    _begin(stage)
    shipped, late = _before_code_complete(stage)
    _code_complete(stage, late)
    _release_day(stage, shipped)
    _etw_guards(stage)
    _release_blocker(stage)
    _conflict(stage)
    _companion(stage)
    _security_fix(stage)
    _hotfix(stage)
    _pdb_generation(stage)


def _begin(stage: Stage) -> None:
    files = {
        path: source(path.split("/")[-1][:-3]) for path in (PDB, JSON, JIT, LINKER, GC, BAG, LAUNCH)
    }
    for repo, branches in BRANCHES.items():
        author = stage.person("author", repo)
        author.commit("main", files, "Start")
        for branch in branches:
            author.branch(branch, "main")
    mobile = stage.person("author", "acme/mobile")
    mobile.commit("main", {LAUNCH: source("Launch", {7: "Launch.Lazily();"})}, "Launch lazily")
    mobile.branch("d16-10", "main")
    stage.day(-20)
    stage.step("The bot starts on four repositories, and says nothing.")


def _before_code_complete(stage: Stage) -> tuple[int, int]:
    author = stage.person("author")
    stage.day(-19)
    issue = _issue(stage.person("reporter"), "Wrong result, but only in our CI")
    title = "Fix constant folding of shifts"
    fix = _fix(author, title, {JIT: source("Fold", {9: "Fold.Shift(masked);"})}, f"Fixes #{issue}")
    author.comment(fix, "/backport all")
    stage.step(f"runtime#{fix} fixes a miscompilation. `/backport all` opens a PR to each line.")
    for pr in _backports(author, fix):
        _clear(stage, pr, "Optimised builds compute wrong results.")
        author.merge(pr)
    stage.step("Both are justified, reviewed, approved and merged.")
    slow = _fix(
        author, "Reject truncated JSON numbers", {JSON: source("Reader", {4: "Reader.Check();"})}
    )
    author.comment(slow, "/backport all")
    stage.step(f"runtime#{slow} is backported too. On 8.0 it lacks package authoring.")
    eight, nine = _backports(author, slow)
    _clear(stage, nine, "Truncated input is accepted as valid.")
    author.merge(nine)
    stage.day(LAST_CLOSED - 1)
    stage.step(f"Code complete is near, so the owner of runtime#{eight} gets one reminder.")
    return issue, eight


def _code_complete(stage: Stage, late: int) -> None:
    stage.day(LAST_CLOSED + 1)
    stage.step(f"runtime#{late} is late and rolls over. A promotion PR opens for each line.")
    manager = stage.person("release-manager")
    for branch in ("release/8.0", "release/9.0"):
        manager.merge(manager.get("pulls", base=branch)[0]["number"], "merge")


def _release_day(stage: Stage, issue: int) -> None:
    stage.day(LAST_CLOSED + 7)
    for version in ("8.0", "9.0"):
        stage.person("release-manager").tag(f"v{version}.2", f"release/{version}")
    stage.step(f"The release is tagged, and the bot tells the reporter of runtime#{issue}.")
    stage.person("reporter").comment(issue, "Our CI is green again.\n\n/servicing verified")
    stage.step("The reporter confirms the fix.")


def _etw_guards(stage: Stage) -> None:
    author = stage.person("author", "acme/engine")
    stage.day(-4)
    body = (
        "Release notes:\nFix case 1230447:\nConcurrentBag works with code stripping.\n\n"
        "We should back port this to 2020.1, 2019.3, and 2018.4."
    )
    files = {BAG: source("ConcurrentBag", {11: "if (Log.IsEnabled()) Log.Steal();"})}
    fix = _fix(author, "Guard ConcurrentBag's ETW calls (case 1230447)", files, body)
    stage.step(f"engine#{fix} has only a sentence about backports. The bot suggests three lines.")
    _accept(author, fix)
    stage.step("One command opens all three.")
    for pr in _backports(author, fix)[1:]:
        stage.person("area-owner", "acme/engine").review(pr)
        author.merge(pr)


def _release_blocker(stage: Stage) -> None:
    author = stage.person("author", "acme/mobile")
    stage.day(-3)
    culprit = author.get("branches/d16-10")["commit"]["sha"][:7]
    crash = _issue(
        stage.person("reporter", "acme/mobile"),
        "Apps crash at launch",
        f"It started with {culprit}.",
    )
    proper = _issue(author, "Make lazy launching safe")
    files = {LAUNCH: source("Launch", {7: "Launch.Eagerly();"})}
    fix = _fix(author, "Launch eagerly for now", files, f"Fixes #{crash}\n\nFollow-up: #{proper}")
    author.comment(fix, "/servicing blocker")
    stage.step(f"mobile#{fix} is a stop-gap for a release blocker. Only d16-10 has the culprit.")
    _accept(author, fix)


def _conflict(stage: Stage) -> None:
    author = stage.person("author")
    _fix(author, "Size the nursery by core count", {GC: source("Heap", {6: "Heap.Size(cores);"})})
    fix = _fix(
        author,
        "Fix a heap overflow on large machines",
        {GC: source("Heap", {6: "Heap.Size(min(cores, 64));"})},
    )
    author.comment(fix, "/backport to 9.0")
    stage.step(f"runtime#{fix} conflicts with 9.0. The bot names the earlier commit that it needs.")


def _companion(stage: Stage) -> None:
    author, sdk = stage.person("author"), stage.person("author", "acme/sdk")
    stage.day(-2)
    sdk.commit(
        "linker",
        {LINKER: source("Trim", {3: "Trim.Use(v2);"})},
        "Follow the linker",
        "release/9.0-staging",
    )
    other = sdk.open_pr(
        "linker", "release/9.0-staging", "[release/9.0-staging] Follow the linker's new options"
    )
    fix = _fix(
        author,
        "Update the linker",
        {LINKER: source("Trim", {3: "Trim.Offer(v2);"})},
        f"Depends on acme/sdk#{other}",
    )
    author.comment(fix, "/backport to 9.0")
    stage.step(f"runtime#{fix} needs sdk#{other}, which is heading for a later release.")
    _clear(stage, _backports(author, fix)[0], "WebAssembly builds fail to link.")


def _security_fix(stage: Stage) -> None:
    author, files = stage.person("author"), {"src/Token.cs": source("Token", {2: "Token.Bound();"})}
    fix = _fix(author, "Bound the length of tokens (CVE-0000-0001)", files)
    author.label(fix, "security")
    author.comment(fix, "/backport to 9.0")
    stage.step()
    (pr,) = _backports(author, fix)
    _clear(stage, pr, "A long token exhausts the server's memory.")
    author.merge(pr)
    stage.step(f"runtime#{fix} is a security fix. Only private views say that 8.0 lacks it.")


def _hotfix(stage: Stage) -> None:
    author, manager = stage.person("author"), stage.person("release-manager")
    fix = _fix(author, "Stop a crash at start-up", {"src/Host.cs": source("Host")})
    author.comment(fix, "/backport to 9.0")
    stage.step()
    (pr,) = _backports(author, fix)
    _clear(stage, pr, "Since 9.0.2, some applications do not start.")
    manager.comment(pr, "/servicing exception hotfix")
    author.merge(pr)
    stage.step(f"runtime#{pr} cannot wait, so `/servicing exception hotfix` names it for a hotfix.")
    stage.day(HOTFIX_CLOSES + 1)
    stage.step("The hotfix's PR holds that fix, and nothing else from staging.")
    manager.merge(manager.get("pulls", base="release/9.0")[0]["number"], "merge")
    manager.tag("v9.0.3", "release/9.0")
    stage.step("It ships as v9.0.3.")


def _pdb_generation(stage: Stage) -> None:
    author = stage.person("author")
    stage.day(-1)
    fix = _fix(author, "Fix PDB generation", {PDB: source("PdbWriter", {12: "PdbWriter.Flush();"})})
    stage.step(f"A watch rule suggests runtime#{fix}, a fix to PDB generation.")
    _accept(author, fix)
    stage.step("Its backports open as Servicing-consider.")
    eight, nine = _backports(author, fix)
    for pr in (eight, nine):
        _clear(stage, pr, "Profilers cannot name precompiled methods.")
    stage.step("The release manager adds Servicing-approved to both.")
    branch = author.get(f"pulls/{nine}")["head"]["ref"]
    author.commit(branch, {PDB: source("PdbWriter", {12: "PdbWriter.Flush(all);"})}, "Flush more")
    stage.day(0)
    stage.step(f"A push to runtime#{nine} withdraws its approval. runtime#{eight} is ready.")


def _fix(author: Person, title: str, files: dict[str, str], body: str = "") -> int:
    branch = re.sub(r"\W+", "-", title.lower()).strip("-")
    author.commit(branch, files, title, start="main")
    number = author.open_pr(branch, "main", title, body)
    author.merge(number)
    return number


def _issue(person: Person, title: str, body: str = "") -> int:
    return int(person.request("POST", "issues", {"title": title, "body": body}).json()["number"])


def _accept(author: Person, fix: int) -> None:
    """Copies the command that the bot offers."""
    said = "\n".join(comment["body"] for comment in author.get(f"issues/{fix}/comments"))
    author.comment(fix, re.findall(r"(?m)^/backport to .*", said)[0])


def _backports(author: Person, fix: int) -> list[int]:
    """Oldest line first."""
    pulls = sorted(author.get("pulls"), key=lambda pull: pull["base"]["ref"])
    return [pull["number"] for pull in pulls if pull["body"].startswith(f"Backport of #{fix} ")]


def _clear(stage: Stage, pr: int, impact: str) -> None:
    """Takes a backport through its template, review and approval."""
    author = stage.person("author")
    opening = author.get(f"pulls/{pr}")["body"].partition("\n## ")[0]
    author.edit_pr(pr, body=opening + JUSTIFICATION.format(impact))
    stage.person("area-owner").review(pr)
    stage.person("release-manager").label(pr, "Servicing-approved")
