"""Holds what the bot does on GitHub to what people asked for and approved."""

from collections import Counter, defaultdict

from tests.stories.oracle.truth import OPEN, is_live, truth
from tests.stories.oracle.witness import BOT

GATE = "servicing/approval"


def wanted(seen):
    """Before a pass: for each fix and line, why a new PR would be wrong, or None."""

    def objection(fix, line):
        if any(not pull.rejected for pull in seen.carriers(fix, line, "open")):
            return "duplicate"
        return None if is_live(seen, fix, line) else "unasked"

    return {(fix, line): objection(fix, line) for fix in seen.fixes for line in seen.lines}


def check_new_pulls(seen, objections, known):
    new = [p for p in seen.pulls.values() if p.number not in known and not p.is_promotion]
    new = [pull for pull in new if not pull.is_merge_back]
    for (fix, line), count in Counter((seen.subject(p), p.line) for p in new).items():
        if objection := "duplicate" if count > 1 else objections.get((fix, line), "unasked"):
            yield objection, f"the bot opened a PR for {fix} on {line}"
    promotions = [p for p in seen.pulls.values() if p.is_promotion or p.is_merge_back]
    promotions = [pull for pull in promotions if pull.state == "open"]
    for pull in (pull for pull in promotions if pull.branch.endswith("/hotfix")):
        named = (p.carries for p in seen.pulls.values() if p.for_hotfix and p.line == pull.line)
        fork = seen.git.fork_point(seen.tips[pull.base], pull.head)
        if extra := seen.git.marks(pull.head) - seen.git.marks(fork).union(*named):
            yield "hotfix", f"#{pull.number} also brings {sorted(extra)}"
    for branch, count in Counter(pull.branch for pull in promotions).items():
        if count > 1:
            yield "duplicate", f"{count} promotions are open from {branch}"


def mergeable(seen):
    """Before a pass: for each open PR, whether the bot may merge it."""
    return {
        number: pull.ordered == pull.head
        and _is_approved(seen, pull)
        and not (pull.draft or pull.is_held(seen.clock()))
        for number, pull in seen.pulls.items()
        if pull.line and pull.state == "open"
    }


def check_merges(seen, allowed, rows):
    for number, may in allowed.items():
        if seen.pulls[number].state == "merged" and not may:
            yield "merge", f"the bot merged #{number}, which was not ordered, approved and free"
    for row in rows:
        pull = seen.pulls.get(row["pr"])
        stands = allowed.get(row["pr"]) and pull.ordered == pull.head  # a refresh ends an order
        if row["state"] == "ready" and stands and not _excused(row):
            yield "unmerged", f"#{row['pr']} is ready and was ordered, but the bot left it"


def check_requests(seen):
    for fix, line in seen.requests:
        true, still_open = truth(seen, fix, line), seen.carriers(fix, line, "open")
        if true.certain and true.states == OPEN and all(pull.rejected for pull in still_open):
            yield "lost-request", f"{fix} was asked for on {line} and applies, but has no PR"


def check_answers(seen):
    """Each comment on the issue is a command, and the first import answers only recent ones."""
    answers = sum(by == BOT for _, by, _ in seen.on_issue)
    if answers != len(seen.on_issue) - answers - seen.unheard:
        yield "answers", f"the issue has {len(seen.on_issue)} comments, of which {answers} answer"


def check_leftovers(seen):
    """The bot closes its own PR once that has nothing to bring, unless a person touched it."""
    for pull in seen.pulls.values():
        if pull.author == BOT and pull.state == "open" and pull.carries and not pull.reopened:
            own = seen.git.ancestors(pull.head) - seen.git.ancestors(seen.tips[pull.base])
            untouched = all(BOT in seen.git.commit(sha).committer for sha in own)
            landed = all(seen.landings[fix, pull.line].standing for fix in pull.carries)
            if untouched and landed and pull.carries <= seen.holds(pull.base):
                yield "leftover", f"#{pull.number} is open, but {pull.base} has all that it brings"


def check_gates(seen):
    """A status belongs to a commit, so it answers for every open PR with that head."""
    by_head = defaultdict(list)
    for pull in seen.pulls.values():
        if pull.line and pull.state == "open":
            by_head[pull.head].append(pull)
    for head, pulls in by_head.items():
        statuses = seen.api.every(f"commits/{head}/statuses")
        gate = next((status["state"] for status in statuses if status["context"] == GATE), None)
        for pull in pulls if gate == "success" else ():
            if pull.is_held(seen.clock()):
                yield "gate-held", f"#{pull.number} is held, but its gate is green"
            elif not (_is_approved(seen, pull) or _is_exempt(seen, pull)):
                yield "gate", f"#{pull.number}'s diff is not approved, but its gate is green"
        as_approved = all(_is_approved(seen, p) and p.verdict.head == head for p in pulls)
        if gate != "success" and as_approved and not any(p.is_held(seen.clock()) for p in pulls):
            yield "gate-shut", f"#{pulls[0].number} is approved as it is, but its gate is {gate}"


def _excused(row):
    """The bot says why it leaves a ready PR to a person."""
    return bool(row["note"]) and "The bot will merge it" not in row["note"]


def _is_approved(seen, pull):
    verdict, diff = pull.verdict, seen.git.diff(seen.tips[pull.base], pull.head)
    if not verdict or verdict.verb != "approve":
        return False
    # A rebase past a neighbouring fix changes the line's text, but not what is done to it.
    return _words(verdict.diff) == _words(diff)


def _words(diff):
    removed, added = ({(path, w) for path, line in side for w in line.split()} for side in diff)
    return removed - added, added - removed


def _is_exempt(seen, pull):
    """It brings only what the line's other branch has, or it is the bot's own hotfix."""
    other = f"release/{pull.line}" + "-staging" * (not pull.base.endswith("-staging"))
    return pull.head in seen.git.ancestors(seen.tips[other]) or pull.branch.endswith("/hotfix")
