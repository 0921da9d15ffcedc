"""Holds every view to the truth."""

from collections import defaultdict
from datetime import datetime

from tests.stories.oracle import views
from tests.stories.oracle.contents import neighbours
from tests.stories.oracle.dates import RELEASE_DAYS, day_of
from tests.stories.oracle.truth import OPEN, truth
from tests.stories.oracle.witness import BOT


def check_status(seen, rows):
    for fix, pull in seen.fixes.items():
        claims = [views.of_row(row) for row in rows if _shows(row, pull)]
        yield from _compare(seen, "status", fix, claims, rows_only=True)


def check_comments(seen, rows):
    summaries = {
        number: text
        for number, by, text in seen.comments.values()
        if by == BOT and "servicing-bot:1 summary" in text
    }
    for fix, pull in seen.fixes.items():
        text = summaries.get(pull.number, "")
        if text or any(asked == fix for asked, _ in seen.requests):
            yield from _compare(seen, "fix-comment", fix, views.of_fix_comment(text), True)
        landed = [seen.landings[fix, line] for line in seen.lines]
        if "Verified by" in text and any(landed) and not any(each.standing for each in landed):
            yield "verified", f"{fix}'s comment says verified, but it was reverted"
    for number, pull in seen.pulls.items():
        own = [views.of_row(row) for row in rows if row["pr"] == number]
        if number in summaries and own and pull.carries:
            said = views.of_pr_comment(summaries[number], pull.line)
            if not any((c.state, c.tag) == (said.state, said.tag) for c in own):
                yield "pr-comment", f"#{number} says {said}, but status says {own[0]}"
            if any(claim.reverted for claim in own) and not said.reverted:
                yield "pr-comment", f"#{number} does not say that it was reverted"
            landed = [seen.landings[fix, pull.line] for fix in pull.carries]
            anew = pull.state == "open" and any(each.verified for each in landed)
            if said.verified and not anew and all(each and not each.standing for each in landed):
                yield "verified", f"#{number} says verified, but it was reverted"


def check_where(seen, fix, found):
    yield from _compare(seen, "where", fix, views.of_where(found, seen.fixes[fix].number))


def check_page(seen, fix, html):
    """The page of a fix that has no row anywhere need not say where it is."""
    claims = views.of_page(html or "")
    yield from _compare(
        seen, "page", fix, claims, rows_only=not html or "has seen no backport" in html
    )
    for line in seen.lines:
        landings = seen.landings[fix, line]
        if landings and not landings.standing:
            ended = (c for c in claims if c.line == line and c.state in ("shipped", "dropped"))
            if any(claim.verified for claim in ended):
                yield "verified", f"{fix} on {line}: the page says verified, but it was reverted"
        true = {tag.dated for landing in landings for tag in landing.tags}
        for shown in views.shipping_dates(html or "", line):
            if true and datetime.fromisoformat(shown) not in true:
                yield "tag-date", f"{fix} on {line}: no tag that holds it is dated {shown}"


def check_notes(seen, line, text, rows):
    for fix, pull in seen.fixes.items():
        true, notes = truth(seen, fix, line), views.of_notes(text, fix)
        if not true.certain:
            continue
        landings = seen.landings[fix, line]
        due = true.listed and true.states in (("merged",), ("shipped",))
        allowed = not true.hidden and (landings.standing or any(each.tags for each in landings))
        if (due and not notes) or (notes and not allowed):
            yield "notes", f"{fix} on {line} is {true}, but has {len(notes)} notes"
        elif notes and not landings.standing and not all(marked for _, marked in notes):
            yield "notes", f"{fix} on {line}: its note does not say that it was reverted"
        landed = (row for row in rows if row["state"] in ("merged", "shipped"))
        own = [row for row in landed if _shows(row, pull) and row["line"] == line]
        releases = {row["release"] or row["tag"] for row in own}
        if notes and own and {release for release, _ in notes} != releases:
            yield "notes", f"{fix} on {line} is noted under {notes}, but status says {releases}"


def check_tag_notes(seen, line, name, found):
    """By the marks in the two tags' files, and nothing else."""
    stem, _, patch = name.rpartition(".")
    tag, previous = seen.tags[name].commit, seen.tags.get(f"{stem}.{int(patch) - 1}")
    start = previous.commit if previous else seen.git.fork_point(tag, seen.tips["main"])
    had, has = seen.git.marks(start), seen.git.marks(tag)
    true = sorted((f"Fix {fix}", fix in had) for fix in had ^ has)
    said = sorted((note["title"], note["reverted"]) for note in found["notes"])
    # A PR whose fix came another way is still noted for any file that it adds.
    added = seen.git.files(tag).keys() - seen.git.files(start).keys()
    merged = (pull for pull in seen.pulls.values() if pull.merge_commit and pull.carries)
    adding = {(p.title, False) for p in merged if added & seen.git.files(p.head).keys()}
    said = [note for note in said if note in true or note not in adding]
    # Until a fix merges, a PR whose only clue is a trailer is a fix of its own.
    unnamed = (p for f in seen.fixes for p in seen.carriers(f, line, "merged") if not p.named)
    if any(seen.fixes[fix].state == "open" for pull in unnamed for fix in pull.carries):
        return
    if said != true:
        yield "tag-notes", f"{name} changes {true}, but its notes say {said}"


def check_digest(text, rows):
    """Against `status`, which is itself held to the truth."""
    entries, changes = views.of_digest(text)
    sections = {"conflict": "Conflicts", "ready": "Ready to merge"}
    due = {
        (sections.get(row["state"], "At risk"), _number(row), row["line"])
        for row in rows
        if row["state"] in sections or row["at_risk"]
    }
    shown = {entry for entry in entries if entry[0] in ("At risk", *sections.values())}
    if shown != due:
        yield "digest", f"it lists {sorted(shown)}, but status has {sorted(due)}"
    for state, number in sorted(changes - {(row["state"], _number(row)) for row in rows}):
        yield "digest", f"it says that #{number} is {state}, but status does not"


def check_releases(seen, rows, extras):
    """A shipped backport belongs to the release of its tag. `extras` gives each one's day."""
    by_tag = defaultdict(set)
    for row in rows:
        if row["state"] == "shipped" and row["tag"] in seen.tags:
            by_tag[row["tag"]].add(row["release"])
    days = RELEASE_DAYS | extras
    for name, releases in by_tag.items():
        tag, line = seen.tags[name], name.rpartition(".")[0]
        today = day_of(tag.dated)
        earlier = {
            day_of(other.dated)
            for other in seen.tags.values()
            if other.name.startswith(f"{line}.") and day_of(other.dated) < today
        }
        on_the_day = {release for release, day in days.items() if day == today}
        # The next release has closed by then. It may be meant by a second tag, or an undated one.
        is_second = any(
            o.name.startswith(f"{line}.") and o.seen < tag.seen and day_of(o.dated) == today
            for o in seen.tags.values()
        )
        if on_the_day & RELEASE_DAYS.keys() and (is_second or not tag.annotated):
            on_the_day.add(next(release for release, day in RELEASE_DAYS.items() if day > today))
        taken = {release for release, day in extras.items() if day in earlier}
        if len(releases) > 1 or releases & taken or (on_the_day and not releases <= on_the_day):
            yield "release", f"{name} of {today} is in {sorted(map(str, releases))}"


def _shows(row, fix):
    """A fix that began on a line has no source there."""
    return fix.number in (row["sources"] or [row["pr"]])


def _number(row):
    return row["pr"] or row["sources"][0]


def _compare(seen, view, fix, claims, rows_only=False):
    """One claim must be the truth. Others may be history, but none may be false."""
    for line in seen.lines:
        true, own = truth(seen, fix, line), [claim for claim in claims if claim.line == line]
        said = " and ".join(map(str, own)) or "nothing"
        if not true.certain or (view, line) == ("fix-comment", seen.fixes[fix].line):
            continue
        if view == "status" and own and true.hidden and true.states:
            yield view, f"{fix} on {line} was only inherited, but has a row"
        excused = not true.states or (rows_only and not true.listed and not own)
        found = excused or any(_fits(claim, true) for claim in own)
        if not found or not all(_is_possible(seen, fix, claim, true) for claim in own):
            yield view, f"{fix} on {line} is {true}, but it says {said}"


def _fits(claim, true):
    if claim.state == "shipped" and true.states == ("shipped",):
        return claim.reverted if true.reverted else claim.tag == true.tag
    return claim.state in true.states


def _is_possible(seen, fix, claim, true):
    landings, pull = seen.landings[fix, claim.line], seen.pulls.get(claim.pr)
    match claim.state:
        case "shipped":
            held = [each for each in landings if claim.tag in (tag.name for tag in each.tags)]
            # A PR may share its tag with a hotfix of the same fix, but not with an older release.
            own = [each for each in landings if pull and each.commit == pull.merge_commit]
            if held and own:
                merged = seen.git.commit(pull.merge_commit).at
                held = own if merged < seen.tags[claim.tag].seen else []
            if claim.reverted:
                # Once a tag has shipped its revert, what comes back is a new landing.
                return any(each.reverted_on or claim.tag not in each.run for each in held)
            return any(not each.reverted_on for each in held)
        case "merged":
            return bool(landings.standing)
        case "suggested":  # as a follow-up to the fix that it was made on top of
            under = (seen.git.marks(seen.fixes[fix].head) & neighbours(fix)) - {fix}
            return not true.states and any(seen.landings[other, claim.line] for other in under)
        case "dropped":
            return True  # of an earlier PR or request
        case state if state in OPEN:
            still_open = seen.carriers(fix, claim.line, "open")
            return any(not p.rejected and pull in (None, p) for p in still_open)
    return claim.state in true.states
