"""Which fix a PR carries: by its words, checked against its content."""

import pytest

from tests.openings import opening
from tests.world import STAGING_8, STAGING_9, text

PDB = {"src/pdb.cs": text("pdb", {3: "mended", 4: "and checked"})}
BY_HAND = {"src/pdb.cs": text("pdb", {3: "mended in the old way"})}
OTHER = {"src/pdb.cs": text("pdb", {15: "something else"})}
ETW = {"src/etw.cs": text("etw", {3: "guarded"})}
GC = {"src/gc.cs": text("gc", {3: "collected"})}


@opening
def fixes(world):
    found = [world.fix(files, f"Fix {next(iter(files))}") for files in (PDB, ETW, GC)]
    world.run()
    return found


def port(world, files, title="Service it", body="", base=STAGING_8):
    return world.propose(base, files, title, body, by=world.dev)


def ask(world, fix, words="8.0"):
    world.author.comment(fix, f"/backport to {words}")
    world.run()


def numbers(world):
    return [pull["number"] for pull in world.pulls()]


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("9000: Fix the crash", "It is a backport of commit [{short}]({url}/commit/{sha}) from x."),
        ("[8.0.x] Fix the crash", "Backport of {sha} from main"),
        ("Backport {fix} to v8.0.x", "Backport `{short}` from #{fix}"),
        ("Backport of Fix into 8.0", "This PR is auto-generated from #{fix}.\n\n- {sha}"),
        ("v8.0 Backports 2024-06-13", "* [ ] #{fix} (@author)\n\n```upstream-prs\n{fix}\n```"),
        ("[beta] Backports to beta", "A backport of the following PRs:\n* {url}/pull/{fix}"),
    ],
)
def test_a_citation_links_a_port_that_shares_no_line(world, fixes, title, body):
    sha, url = world.pull(fixes[0])["merge_commit_sha"], f"{world.url}/{world.repo}"
    values = {"fix": fixes[0], "sha": sha, "short": sha[:8], "url": url}
    pr = port(world, BY_HAND, title.format(**values), body.format(**values))
    ask(world, fixes[0])
    assert world.row(pr)["sources"] == fixes[:1] and numbers(world) == [pr]


def test_a_batch_carries_what_it_lists_and_not_what_it_leaves(world, fixes):
    body = "Backport of these PRs:\n- #{}\n- #{}\n\nLeft for a future backport:\n- #{}"
    pr = port(world, PDB | ETW, "Beta backports", body.format(*fixes))
    ask(world, fixes[2])
    world.dev.merge(pr)
    world.run()
    assert world.row(pr)["sources"] == fixes[:2]
    assert world.row(fixes[2])["state"] == "open" and len(numbers(world)) == 2


def test_a_batch_of_plain_picks_is_known_by_their_subjects(world, fixes):
    world.dev.git("switch", "-c", "batch", f"origin/{STAGING_8}")
    world.dev.git("cherry-pick", *(world.pull(fix)["merge_commit_sha"] for fix in fixes[:2]))
    world.dev.git("push", "origin", "batch")
    pr = world.dev.open_pr("batch", STAGING_8, "Some fixes", f"#{fixes[2]} needs a rewrite.")
    world.run()
    assert world.row(pr)["sources"] == fixes[:2]


def test_a_revert_is_linked_to_the_revert_that_it_cites(world, fixes):
    world.dev.merge(world.backport(fixes[0]))
    undone = {"src/pdb.cs": text("pdb")}
    revert = world.fix(undone, 'Revert "Fix src/pdb.cs"', f"Reverts #{fixes[0]}")
    pr = port(world, undone, f'Revert "[8.0] Fix src/pdb.cs (#{fixes[0]})"', f"Backport #{revert}")
    ask(world, revert)
    assert world.row(pr)["sources"] == [revert] and len(numbers(world)) == 2


def test_a_pr_that_takes_a_fix_out_does_not_carry_it(world, fixes):
    world.dev.merge(world.backport(fixes[0]))
    pr = port(world, {"src/pdb.cs": text("pdb")}, "Too risky", f"Backport of #{fixes[0]} is bad")
    world.run()
    assert world.row(pr)["sources"] == []


def test_a_citation_follows_a_renamed_file(world, fixes):
    world.dev.commit(STAGING_8, {"src/pdb.cs": None, "old/symbols.cs": text("pdb")}, "Move it")
    pr = port(world, {"old/symbols.cs": BY_HAND["src/pdb.cs"]}, body=f"Backport of #{fixes[0]}")
    world.run()
    assert world.row(pr)["sources"] == fixes[:1]


@pytest.mark.parametrize(("files", "linked"), [(PDB, True), (BY_HAND, False)])
def test_a_looser_mention_needs_a_resemblance(world, fixes, files, linked):
    pr = port(world, files, body=f"Much like #{fixes[0]}.")
    world.run()
    assert world.row(pr)["sources"] == (fixes[:1] if linked else [])


@pytest.mark.parametrize("when", ["open", "merged", "later"])
def test_a_pr_that_makes_a_requested_change_needs_no_words(world, fixes, when):
    if when == "later":
        ask(world, fixes[0])
    pr = port(world, PDB)
    if when == "merged":
        world.dev.merge(pr)
        world.dev.tag("v8.0.1", STAGING_8)
    world.run()
    if when != "later":
        assert world.row(pr)["sources"] == []
        ask(world, fixes[0])
        assert numbers(world) == [pr]
    assert world.row(pr)["sources"] == fixes[:1]
    before = world.status()
    world.lose_database()
    world.assert_quiet()
    assert world.status() == before


@opening
def doubtful(world):
    """A PR cites a fix with which it has no file in common, and the fix is asked for."""
    fix = world.fix(PDB)
    pr = port(world, GC, body=f"Backport of #{fix}")
    ask(world, fix)
    return fix, pr


def test_in_doubt_no_duplicate_opens_and_nothing_counts_as_merged(world, doubtful):
    fix, pr = doubtful
    assert f"/servicing carries #{fix}" in world.summary(pr)
    world.dev.merge(pr)
    world.run()
    assert world.row(fix)["state"] == "waiting" and numbers(world) == [pr]
    assert f"This may be #{pr}" in world.blockers(fix)["lookalike"]["text"]
    world.lose_database()
    world.assert_quiet()


@pytest.mark.parametrize("how", ["anyway", "none", "closed"])
def test_a_doubt_can_be_cleared(world, doubtful, how):
    fix, pr = doubtful
    if how == "closed":
        world.admin.close(pr)
    elif how == "none":
        world.dev.comment(pr, "/servicing carries None.")
    else:
        world.dev.comment(fix, "/backport to 8.0 anyway")
    world.run()
    assert world.row(fix)["state"] == "open" and world.row(pr)["sources"] == []


def test_a_writer_corrects_a_link_and_that_outlasts_the_database(world, doubtful):
    fix, pr = doubtful
    other = world.fix(ETW)
    world.dev.comment(pr, f"/servicing carries #{fix}, {world.url}/{world.repo}/pull/{other}")
    world.run()
    assert world.row(pr)["sources"] == [fix, other] and numbers(world) == [pr]
    world.lose_database()
    world.assert_quiet()
    assert world.row(pr)["sources"] == [fix, other]


def test_a_correction_from_before_the_first_import_holds_and_gets_no_answer(fresh):
    pr = fresh.port(fresh.fix())
    for words in ("carries nonsense", "carries none"):
        fresh.dev.comment(pr, f"/servicing {words}")
    fresh.dev.merge(pr)
    fresh.clock.advance(days=10)
    fresh.run()
    assert (fresh.row(pr)["sources"], fresh.writes()) == ([], [])


def test_taking_back_a_merged_link_lets_the_request_go_on(world, fixes):
    pr = port(world, {"src/pdb.cs": text("pdb", {15: "other"})}, body=f"Backport of #{fixes[0]}")
    ask(world, fixes[0])
    world.dev.merge(pr)
    world.run()
    assert world.row(fixes[0])["state"] == "merged"
    world.dev.comment(pr, "/servicing carries none")
    world.run()
    assert world.row(fixes[0])["state"] == "open"


@pytest.mark.parametrize(
    ("who", "words", "why"),
    [
        ("visitor", "#{fix}", "write permission"),
        ("dev", "", "Name the fixes"),
        ("dev", "#{fix} #999", "#999 is not a PR"),
        ("dev", "#{pr}", "is not a PR"),
        ("dev", "#{fix} maybe", "`maybe`"),
        ("dev", "other/repo#{fix}", "only PRs of this repository"),
    ],
)
def test_a_correction_that_is_not_understood_does_nothing(world, doubtful, who, words, why):
    fix, pr = doubtful
    getattr(world, who).comment(pr, f"/servicing carries {words.format(fix=fix, pr=pr)}")
    world.run()
    assert len(world.notices(pr, why)) == 1 and world.row(pr)["sources"] == []
    world.assert_quiet()


def test_the_bots_own_pr_keeps_its_fix(world, ported):
    fix, pr = ported
    world.dev.comment(pr, "/servicing carries none")
    world.run()
    assert world.notices(pr, f"I opened this PR for #{fix}") and world.row(pr)["sources"] == [fix]


def test_a_port_of_a_backport_carries_the_fix(world, fixes):
    newer = world.backport(fixes[0], STAGING_9)
    pr = port(world, BY_HAND, body=f"Backport of #{newer}")
    world.run()
    assert world.row(pr)["sources"] == fixes[:1]


def with_line_after(number):
    return {"src/pdb.cs": text("pdb", {number: f"pdb line {number}\nhandle.Dispose();"})}


def test_the_same_line_in_another_place_is_not_the_fix(world):
    fix = world.fix(with_line_after(3), "Close the reader's handle")
    other = world.propose(STAGING_8, with_line_after(17), "Close the writer's handle", by=world.dev)
    world.dev.merge(other)
    ask(world, fix)
    assert world.row(fix)["state"] != "merged"


@pytest.mark.parametrize(
    "body",
    [
        "A backport of #{} will follow in a separate PR.",
        "This prepares for the backport of #{}.",
        "Backporting #{} is too risky, so this only turns the feature off.",
        "The backport of #{} does not apply here. This is a workaround.",
    ],
)
def test_talk_of_a_backport_is_no_claim(world, body):
    fix = world.fix(PDB)
    world.dev.merge(world.propose(STAGING_8, OTHER, body=body.format(fix), by=world.dev))
    ask(world, fix)
    assert world.row(fix)["state"] != "merged"


def test_one_change_asked_for_twice_gets_one_pr(world):
    own = world.propose(STAGING_9, PDB, "Mend it")
    world.author.merge(own)
    ask(world, own)
    ask(world, world.fix(PDB, "Mend it"))
    assert len(world.pulls()) == 1


def test_a_fix_left_out_of_a_batch(world):
    one, two = (
        world.fix(PDB),
        world.fix({"src/pdb.cs": text("pdb", {3: "mended", 15: "x"})}),
    )
    body = f"Backports:\n- #{one}\n- #{two} does not apply, so it is not included"
    world.dev.merge(world.propose(STAGING_8, PDB, body=body, by=world.dev))
    ask(world, two)
    assert world.row(two)["state"] != "merged"


def test_a_second_claim_is_in_doubt_where_one_fix_is_the_whole_change(world):
    change = {"src/pdb.cs": text("pdb", {3: "mended"})}
    fix, other = world.fix(change), world.fix({"src/pdb.cs": text("pdb", {3: "mended", 15: "too"})})
    pr = world.propose(STAGING_8, change, body=f"Backport of #{fix}\n\n- [ ] Backport #{other}")
    world.author.merge(pr)
    world.author.comment(other, "/backport to 8.0")
    world.run()
    assert world.row(pr)["sources"] == [fix] and "lookalike" in world.blockers(other)
