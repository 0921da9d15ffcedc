"""Fixes that nobody asked for: rules, sentences, culprits and gaps."""

import re

from tests.world import STAGING_8, STAGING_9, text

PDB = '[[repos.watch]]\nname = "PDB generation"\npaths = ["src/pdb*"]\nkeywords = ["PDB"]\n'


def states(world, fix):
    return {row["branch"]: row["state"] for row in world.status() if fix in row["sources"]}


def accept(world, fix):
    (command,) = re.findall(r"(?m)^/backport to .*", world.summary(fix))
    world.author.comment(fix, command)
    world.run()


def test_a_rule_suggests_with_its_reason_trials_and_one_command(world):
    world.configure(PDB)
    world.dev.commit(STAGING_8, {"src/pdb.cs": text("pdb", {5: "release only"})}, "Diverge")
    fix, unrelated = world.fix({"src/pdb.cs": text("pdb", {5: "fixed"})}), world.fix()
    world.run()
    assert states(world, fix) == {STAGING_8: "suggested", STAGING_9: "suggested"}
    assert (
        "`PDB generation` matches its path `src/pdb.cs`. It will conflict" in world.row(fix)["note"]
    )
    assert "applies cleanly" in world.row(fix, STAGING_9)["note"]
    assert (world.said(unrelated), world.pulls(STAGING_9), world.labels(fix)) == ([], [], set())
    world.lose_database()
    world.assert_quiet()
    accept(world, fix)
    assert states(world, fix) == {STAGING_8: "conflict", STAGING_9: "open"}


def test_rules_say_nothing_of_fixes_from_before_the_import_or_still_open(fresh):
    fresh.configure(PDB)
    fresh.fix(title="Fix PDB output", body="We should backport this to 8.0.")
    fresh.run()
    fresh.propose(title="Fix PDB input")
    fresh.run()
    assert (fresh.writes(), fresh.status()) == ([], [])


def test_a_declined_line_is_never_suggested_again(world):
    world.configure(PDB)
    fix = world.fix(title="Fix PDB output")
    world.run()
    world.author.comment(fix, "/backport cancel 8.0 it has no such feature")
    world.run()
    world.configure(PDB + 'action = "backport"')
    world.lose_database()
    world.run()
    assert states(world, fix) == {STAGING_8: "dropped", STAGING_9: "open"}


def test_a_rule_that_backports_is_capped_for_each_pass_and_never_adapts(world):
    world.configure(f'max_automatic = 2\n{PDB}action = "backport"\nlines = ["8.0"]')
    world.dev.commit(STAGING_8, {"src/pdb.cs": text("pdb", {4: "pdb line four"})}, "Diverge")
    fixes = [world.fix(title=f"Fix PDB {n}") for n in range(3)]
    adaptable = world.fix({"src/pdb.cs": text("pdb", {5: "pdb fixed"})})
    world.run()
    assert (len(world.pulls()), world.said(fixes[2])) == (2, [])
    assert "`PDB generation` asked" in world.pulls()[0]["body"]
    world.run()
    assert (len(world.pulls()), world.pulls(STAGING_9)) == (3, [])
    assert world.row(adaptable)["state"] == "conflict"
    assert world.pull(world.backport(adaptable))["draft"]


def test_a_security_fix_advertises_no_unpatched_line(world):
    world.configure(PDB + 'action = "backport"')
    fix = world.fix(title="Fix PDB overflow", body="Backport to 9.0.")
    world.author.label(fix, "Security")
    world.run()
    assert (world.writes(), world.status()) == ([], [])
    pr = world.backport(fix)
    assert "9.0" not in world.summary(fix) + world.summary(pr)
    world.author.merge(pr)
    world.run()
    assert [(gap.fix, gap.confidential) for gap in world.board().repos[0].gaps] == [(fix, True)]


def test_a_security_only_line_stays_out_of_rules(world):
    lines = f'{{version = "8.0", branch = "{STAGING_8}", security_only = true}}'
    world.configure(f'lines = [{lines}, {{version = "9.0", branch = "{STAGING_9}"}}]\n{PDB}')
    fix = world.fix(title="Fix PDB output")
    world.run()
    assert states(world, fix) == {STAGING_9: "suggested"}


def test_a_writers_sentence_suggests_and_a_later_refusal_takes_it_back(world):
    fix = world.fix()
    world.visitor.comment(fix, "Please backport this to 9.0!")
    world.run()
    assert world.writes() == []
    world.dev.comment(fix, "We should backport this to 8.0.")
    world.run()
    assert (states(world, fix), world.pulls()) == ({STAGING_8: "suggested"}, [])
    world.rm.comment(fix, "No, we will not backport it.")
    world.run()
    assert states(world, fix) == {}


def test_a_culprit_counts_where_it_was_backported(world):
    world.configure(PDB)
    culprit = world.fix()
    world.author.merge(world.backport(culprit, STAGING_9))
    fix = world.fix(title="Fix PDB output", body=f"This regressed in #{culprit}.")
    world.run()
    assert states(world, fix) == {STAGING_9: "suggested"}
    assert f"Not affected, because they never had #{culprit}: 8.0." in world.summary(fix)


def test_a_gap_is_listed_apart_until_somebody_decides(world, ported):
    fix, pr = ported
    world.author.merge(pr)
    world.run()
    (gap,) = world.board().repos[0].gaps
    assert (gap.fix, gap.version, gap.kind) == (fix, "9.0", "older-line")
    assert states(world, fix) == {STAGING_8: "merged"}
    world.author.comment(fix, "/backport cancel 9.0 rewritten there")
    world.run()
    assert world.board().repos[0].gaps == ()
