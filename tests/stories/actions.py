"""What can happen in a story. A step is an action's name and its arguments: `ask A 8.0`.

To add one, write a function here. It must `need` what it needs before it changes anything.
"""

from datetime import datetime, time, timedelta

from tests.stories.oracle import dates
from tests.stories.oracle.contents import PLACES, neighbours
from tests.stories.oracle.witness import BOT, shipping, staging
from tests.world import ANSWERS

ACTIONS = {}
# Repeats make a choice likelier, so that most steps meet on one line.
FIX = ("A", "A", "A", "B", "B", "C")
LINE = ("8.0",) * 8 + ("9.0", "10.0", "10.0")
METHOD = ("merge", "squash", "rebase")
APPROVER = ("rm", "rm", "admin")
DECISION = ("approve", "approve", "head", "stale", "later", "reject", "defer")
NTH = tuple("01234567")
# A rebuild reads 90 days back, and is documented to forget some of what is older.
LONGEST = timedelta(days=85)


class DoesNotApply(Exception):
    pass


def action(weight, *choices):
    """`weight` is how often it is tried, and `choices` has the values of each argument."""

    def register(function):
        ACTIONS[function.__name__] = function, weight, choices
        return function

    return register


def need(value):
    if not value:
        raise DoesNotApply
    return value


# Fixes


@action(3, FIX, (*METHOD, "squash", "open"))
def fix(stage, fix, method):
    fixes = stage.seen.fixes
    need(fix not in fixes and all(fixes[f].merge_commit for f in neighbours(fix) & {*fixes}))
    head = stage.desk.commit(stage.seen.tips["main"], f"Fix {fix}", add=fix)
    number = _open(stage, head, "main", f"Fix {fix}")
    if method != "open":
        stage.world.author.merge(number, method)


@action(0.8, ("8.0", "9.0", "9.0"), METHOD)
def fix_on_line(stage, line, method):
    """Only C, which builds on no other fix."""
    need("C" not in stage.seen.fixes)
    head = stage.desk.commit(_tip(stage, line), "Fix C", add="C")
    stage.world.admin.merge(_open(stage, head, staging(line), "Fix C"), method)


@action(12, FIX, METHOD)
def merge_fix(stage, fix, method):
    need(_fix(stage, fix).state == "open")
    stage.world.author.merge(_fix(stage, fix).number, method)


@action(4, FIX)
def land_by_push(stage, fix):
    """As a script does: it pushes a commit that names the PR, and closes that."""
    pull = _fix(stage, fix)
    need(pull.state == "open")
    message = f"Fix {fix}\n\nCloses #{pull.number}"
    pull.pushed = stage.desk.commit(stage.seen.tips["main"], message, add=fix)
    stage.move("main", pull.pushed)
    stage.world.admin.close(pull.number)


@action(1, FIX)
def verify(stage, fix):
    need(any(stage.seen.landings[fix, line].standing for line in stage.seen.lines))
    stage.world.dev.comment(_fix(stage, fix).number, "/servicing verified")


# Requests


@action(6, FIX, LINE)
def ask(stage, fix, line):
    _other_tip(stage, fix, line)
    stage.world.author.comment(_fix(stage, fix).number, f"/backport to {line}")


@action(6, FIX, LINE, FIX)
def ask_with(stage, fix, line, other):
    _tip(stage, line)
    need(not _fix(stage, fix).line)
    need(other != fix and other in stage.seen.git.marks(_fix(stage, fix).head))
    words = f"/backport to {line} with #{_fix(stage, other).number}"
    stage.world.author.comment(_fix(stage, fix).number, words)


@action(1.5, FIX, LINE)
def ask_in_description(stage, fix, line):
    _other_tip(stage, fix, line)
    need(not _fix(stage, fix).body and (fix, line) not in stage.seen.requests)
    stage.world.dev.edit_pr(_fix(stage, fix).number, body=f"/backport to {line}")


@action(1.5, FIX, LINE, ("pr", "commit"))
def ask_on_issue(stage, fix, line, name):
    _other_tip(stage, fix, line)
    pull = _fix(stage, fix)
    named = f"#{pull.number}" if name == "pr" else need(pull.merge_commit)
    stage.world.dev.comment(_issue(stage), f"/backport {named} to {line}")


@action(4, FIX, LINE)
def cancel(stage, fix, line):
    request = need(stage.seen.requests.get((fix, line)))
    need(not request.cancelled and not request.answered)
    stage.world.author.comment(_fix(stage, fix).number, f"/backport cancel {line} not needed")


# Work by hand


@action(4, (*FIX, "AB", "AB", "AC", "AC", "BC"), LINE, ("cited", "trailer", "command"))
def port(stage, fixes, line, clue):
    """A PR with a commit for each fix. Its only clue is its text, its trailers or a command."""
    head, numbers = _tip(stage, line), [_fix(stage, fix).number for fix in fixes]
    need(not {*fixes} & stage.seen.git.marks(head))
    need(all(_fix(stage, fix).line != line for fix in fixes))
    for fix in fixes:
        message = _picked(stage, fix) if clue == "trailer" else f"Mend {PLACES[fix][0]} by hand"
        head = stage.desk.commit(head, message, add=fix)
    cited = f"Backport of {', '.join(f'#{number}' for number in numbers)}\n"
    number = _open(stage, head, staging(line), "Service it", cited if clue == "cited" else "")
    if clue == "command":
        stage.world.dev.comment(number, cited.replace("Backport of", "/servicing carries"))


@action(1.5, FIX, LINE)
def port_at_terminal(stage, fix, line):
    """With `servicing-bot port`, where nothing conflicts."""
    seen, pull = stage.seen, _fix(stage, fix)
    apart = seen.git.marks(pull.head) ^ seen.git.marks(_other_tip(stage, fix, line))
    need(pull.merge_commit and apart & neighbours(fix) == {fix} and not seen.carriers(fix, line))
    need(not seen.landings[fix, line])
    stage.port(pull.number, line)


@action(2, FIX, LINE, ("-x", "-x", "bare"))
def pick(stage, fix, line, how):
    """Straight onto staging. Without a trailer only a clean pick can be told for what it is."""
    seen, tip = stage.seen, _other_tip(stage, fix, line)
    need(_fix(stage, fix).merge_commit and fix not in seen.git.marks(tip))
    message = _picked(stage, fix)
    if how == "bare":
        need(
            (seen.git.marks(seen.fixes[fix].head) ^ seen.git.marks(tip)) & neighbours(fix) == {fix}
        )
        message = message.partition("\n")[0]
    stage.move(staging(line), stage.desk.commit(tip, message, add=fix))


@action(0.7, FIX, LINE)
def hotfix(stage, fix, line):
    tip = _tip(stage, line, shipping)
    need(_fix(stage, fix).merge_commit and fix not in stage.seen.git.marks(tip))
    stage.move(shipping(line), stage.desk.commit(tip, _picked(stage, fix), add=fix))


@action(9, FIX, LINE, ("direct", *METHOD), ("own", "own", "whole"))
def revert(stage, fix, line, how, extent="own"):
    """The fix's own commit, or the whole merge that brought it."""
    need(fix in stage.seen.git.marks(_tip(stage, line)))
    _undo(stage, staging(line), fix, how, extent == "whole")


@action(2, FIX, LINE, ("direct", *METHOD))
def revert_on_shipping(stage, fix, line, how):
    need(fix in stage.seen.git.marks(_tip(stage, line, shipping)))
    _undo(stage, shipping(line), fix, how)


@action(8, FIX, LINE, ("direct", *METHOD))
def revert_the_revert(stage, fix, line, how):
    need(fix not in stage.seen.git.marks(_tip(stage, line)))
    _undo(stage, staging(line), fix, how)


# A backport's PR


@action(7, FIX, LINE)
def push(stage, fix, line):
    pull, files = _pull(stage, fix, line), {f"more-{next(stage.names)}.txt": "more\n"}
    stage.move(pull.branch, stage.desk.commit(pull.head, "More work", files=files))


@action(12, FIX, LINE, APPROVER)
def approve(stage, fix, line, by="rm"):
    getattr(stage.world, by).comment(_pull(stage, fix, line).number, "/servicing approve")


@action(4, FIX, LINE)
def review(stage, fix, line):
    """With the answers, so that only the approval is missing."""
    number = _pull(stage, fix, line).number
    body = (stage.world.pull(number)["body"] or "").split("##")[0]
    stage.world.dev.edit_pr(number, body=body + ANSWERS)
    stage.world.reviewer.review(number)


@action(1, FIX, LINE)
def request_review(stage, fix, line):
    path = f"pulls/{_pull(stage, fix, line).number}/requested_reviewers"
    need(stage.world.dev.request("POST", path, {"reviewers": ["reviewer"]}).ok)


@action(4, FIX, LINE, APPROVER)
def reject(stage, fix, line, by="rm"):
    getattr(stage.world, by).comment(_pull(stage, fix, line).number, "/servicing reject too risky")


@action(8, FIX, LINE, DECISION, ("issue", "issue", "fix"), APPROVER)
def meet(stage, fix, line, decision, place, by="rm"):
    """One comment about the line's open PRs: a decision on this one, and approval of the rest."""
    pull, now = _pull(stage, fix, line), stage.world.clock()
    need(decision not in ("defer", "later") or not (pull.is_held(now) or stage.extras))
    months = zip(dates.RELEASE_DAYS, dates.CODE_COMPLETES, strict=True)
    later = [month for month, closes in months if closes >= now][1]
    words = {
        "approve": f"approve #{pull.number}",
        "head": f"approve #{pull.number}@{pull.head[:9]}",
        "stale": f"approve #{pull.number}@{stage.seen.tips[pull.base][:9]}",
        "later": f"approve #{pull.number} for {later}",
        "reject": f"reject #{pull.number}: too risky",
        "defer": f"defer #{pull.number}",
    }[decision]
    others = {p.number for f in stage.seen.fixes for p in stage.seen.carriers(f, line, "open")}
    if rest := " ".join(f"#{number}" for number in sorted(others - {pull.number})):
        words += f"\n/servicing approve {rest}"
    host = _issue(stage) if place == "issue" else _fix(stage, fix).number
    getattr(stage.world, by).comment(host, f"/servicing {words}")


@action(2)
def lose_role(stage):
    need(any(words.startswith("/") and by == "rm" for _, by, words in stage.seen.comments.values()))
    need("lose_role" not in stage.played)
    stage.world.box.add_user("rm", "write")


@action(5, FIX, LINE, ("label", "defer"), APPROVER)
def hold(stage, fix, line, how, by="rm"):
    pull, person = _pull(stage, fix, line), getattr(stage.world, by)
    need(not pull.is_held(stage.world.clock()))
    if how == "label":
        person.label(pull.number, "NO-MERGE")
    else:
        person.comment(pull.number, "/servicing defer")


@action(10, FIX, LINE)
def lift_hold(stage, fix, line):
    need("NO-MERGE" in _pull(stage, fix, line).labels)
    stage.world.admin.unlabel(_pull(stage, fix, line).number, "NO-MERGE")


@action(6, FIX, LINE, ("dev", "admin"))
def close(stage, fix, line, by="admin"):
    """Ports by hand are `dev`'s, who thus gives up an attempt rather than declining the fix."""
    getattr(stage.world, by).close(_pull(stage, fix, line).number)


@action(10, FIX, LINE)
def reopen(stage, fix, line):
    number = _pull(stage, fix, line, "closed").number
    need(stage.world.dev.request("PATCH", f"pulls/{number}", {"state": "open"}).ok)


@action(18, FIX, LINE, METHOD)
def merge(stage, fix, line, method):
    pull = _pull(stage, fix, line)
    if pull.draft:
        stage.world.dev.mark_ready(pull.number)
    need(_merged(stage, pull.number, method) or pull.draft)


@action(4, FIX, LINE, ("approved", "approved", "unapproved"))
def order_merge(stage, fix, line, standing):
    """With all else that the bot wants, so that it has the chance to merge, or to do so wrongly."""
    review(stage, fix, line)
    number = _pull(stage, fix, line).number
    stage.world.admin.comment(number, "/servicing waive newer-line not needed there")
    if standing == "approved":
        approve(stage, fix, line, "admin")
    stage.world.dev.comment(number, "/servicing merge")


# Releases


@action(12, LINE, METHOD)
def promote(stage, line, method):
    """Merges the bot's promotion if one is open, or else the staging branch itself."""
    seen, tip = stage.seen, _tip(stage, line)
    own = [p for p in seen.pulls.values() if p.is_promotion and p.line == line]
    if waiting := [pull for pull in own if pull.state == "open" and pull.author == BOT]:
        need(_merged(stage, waiting[0].number, method))
        return
    need(tip not in seen.git.ancestors(seen.tips[shipping(line)]))
    need(all(pull.head != tip for pull in own))
    title = f"Merge {staging(line)} into {shipping(line)}"
    number = stage.world.admin.open_pr(staging(line), shipping(line), title)
    if not _merged(stage, number, method):
        stage.world.admin.close(number)


@action(6, LINE)
def merge_back(stage, line):
    pulls = (p for p in stage.seen.pulls.values() if p.is_merge_back and p.line == line)
    offer = need(next((pull for pull in pulls if pull.state == "open"), None))
    need("WARNING" not in stage.world.pull(offer.number)["body"])
    need(_merged(stage, offer.number, "merge"))


@action(25, FIX, LINE)
def name_for_hotfix(stage, fix, line):
    need(dates.day_of(stage.world.clock()) <= need(stage.extras.get("hotfix")))
    pull = need([pull for pull in stage.seen.carriers(fix, line) if pull.state != "closed"])[-1]
    need(not pull.for_hotfix and not pull.decisions)
    stage.world.admin.comment(pull.number, "/servicing exception hotfix")


@action(14, LINE, ("light", "annotated"))
def tag(stage, line, kind):
    seen, tip = stage.seen, _tip(stage, line, shipping)
    own = [tag for tag in seen.tags.values() if tag.name.startswith(f"v{line}.")]
    need(seen.git.commit(tip).parents and all(tag.commit != tip for tag in own))
    name = f"v{line}.{len(own) + 1}"
    if kind == "light":
        stage.world.admin.tag(name, tip)
    else:
        stage.world.admin.git("tag", "--message", name, name, tip)
        stage.world.admin.git("push", "origin", name)


@action(0.2)
def cut_line(stage):
    need("10.0" not in stage.seen.lines and stage.seen.holds("main"))
    for branch in (shipping("10.0"), staging("10.0")):
        stage.move(branch, stage.seen.tips["main"])


@action(0.15)
def extra_release(stage):
    """It closes tomorrow, and ships the day after."""
    today = dates.day_of(stage.world.clock())
    closes, ships = today + timedelta(days=1), today + timedelta(days=2)
    need(not stage.extras and ships not in dates.RELEASE_DAYS.values())
    need(all(dates.day_of(at) != closes for at in dates.CODE_COMPLETES))
    stage.extras["hotfix"] = ships
    table = f"extra.hotfix = {{ code_complete = {closes}, release_date = {ships} }}"
    stage.world.configure(calendar=table)


@action(1.2, ("1", "2", "6", "reminder", "code-complete", "code-complete", "release-day"))
def wait(stage, until):
    """Some days, or until the morning of a day that matters."""
    now = stage.world.clock()
    today, closes = dates.day_of(now), dates.day_of(dates.next_code_complete(now))
    days = {
        "reminder": closes - timedelta(days=3),
        "code-complete": closes + timedelta(days=1),
        "release-day": min(day for day in dates.RELEASE_DAYS.values() if day > today),
    }
    then = datetime.combine(days.get(until) or today + timedelta(int(until)), time(9), dates.ZONE)
    need(now < then < stage.began + LONGEST)
    stage.world.clock.set(then.isoformat())


# The bot, and what goes wrong for it. The generator places these, so their weights are apart.


@action(0)
def run(stage):
    stage.run()


@action(0)
def read_views(stage):
    stage.run()
    stage.read_views()


@action(0, ("POST", "POST", "PATCH", "PUT"), NTH[:4])
def run_losing_an_answer(stage, method, nth):
    stage.world.fault(method, "*", "lose-response", skip=int(nth))
    stage.run(disturbed=True)


@action(0, NTH)
def run_and_stop(stage, nth):
    """An even number stops it before a write, and an odd one after."""
    stage.run(stop=int(nth), disturbed=True)


@action(0)
def lose_database(stage):
    stage.lose_database()


@action(0)
def empty_cache(stage):
    need(stage.empty_cache())


def _fix(stage, fix):
    return need(stage.seen.fixes.get(fix))


def _issue(stage):
    if not stage.seen.on_issue:
        made = stage.world.admin.request("POST", "issues", {"title": "Servicing"})
        return made.json()["number"]
    return stage.seen.on_issue[0][0]


def _tip(stage, line, branch=staging):
    return need(stage.seen.tips.get(branch(line)))


def _other_tip(stage, fix, line):
    """Of a line on which the fix did not begin."""
    need(_fix(stage, fix).line != line)
    return _tip(stage, line)


def _pull(stage, fix, line, state="open"):
    return need(stage.seen.carriers(fix, line, state))[-1]


def _open(stage, head, base, title, body=""):
    branch = f"topic-{next(stage.names)}"
    stage.move(branch, head)
    person = stage.world.author if base == "main" else stage.world.dev
    number = person.open_pr(branch, base, title, body)
    stage.tick()
    return number


def _merged(stage, number, method):
    return stage.world.admin.request("PUT", f"pulls/{number}/merge", {"merge_method": method}).ok


def _picked(stage, fix):
    """The message that `cherry-pick -x` gives."""
    pull = _fix(stage, fix)
    sha = stage.desk.origin(pull.merge_commit or pull.head, fix)
    return f"{stage.seen.git.commit(sha).subject}\n\n(cherry picked from commit {sha})"


def _undo(stage, branch, fix, how, whole=False):
    tip = stage.seen.tips[branch]
    head = stage.desk.revert(tip, need(stage.desk.origin(tip, fix, whole)))
    if how == "direct":
        stage.move(branch, head)
    else:
        number = _open(stage, head, branch, stage.seen.git.commit(head).subject)
        stage.world.admin.merge(number, how)
