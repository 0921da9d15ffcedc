"""Stories that the bot has got wrong: `KNOWN` in release 0.1.0, and `FOUND` since."""

SHIP = "promote 8.0 merge; tag 8.0 light; run"
ASKED = "fix A squash; ask A 8.0; run"
MERGED = f"{ASKED}; merge A 8.0 squash; run"
PICKED = "fix A squash; pick A 8.0 -x; ask A 8.0; run"
REVERT = "revert A 8.0 direct"

KNOWN = {
    "closed, then picked directly": f"{ASKED}; close A 8.0; run; pick A 8.0 -x; run; {SHIP}",
    "one fix of two reverted": (
        f"fix A squash; fix C squash; port AC 8.0 cited; merge A 8.0 rebase; run; {REVERT}"
    ),
    "two fixes to one line, promoted by squash": (
        f"{MERGED}; fix B squash; ask B 8.0; run; merge B 8.0 squash; promote 8.0 squash;"
        "tag 8.0 light"
    ),
    "ported with only a trailer, before the fix merged": (
        "fix A open; port A 8.0 trailer; run; merge_fix A merge; ask A 8.0"
    ),
    "rejected by an approver who lost the role": f"{ASKED}; reject A 8.0; run; lose_role",
    "shipped, verified and reverted": f"{MERGED}; {SHIP}; verify A; run; {REVERT}",
    "a line cut after the fix": f"{ASKED}; cut_line",
    "picked without asking": "fix A squash; ask A 9.0; run; pick A 8.0 -x",
    "an annotated tag, six days on": f"{MERGED}; promote 8.0 merge; wait 6; tag 8.0 annotated",
    "a hotfix ships first, in an extra release": (
        f"extra_release; {MERGED}; fix C squash; wait 2; hotfix C 8.0; tag 8.0 light; run;"
        f"wait 1; {SHIP}"
    ),
    "picked while the bot's PR is open": f"{ASKED}; pick A 8.0 -x",
    "merged, reverted and picked again": f"{MERGED}; {REVERT}; run; pick A 8.0 -x",
    "picked, asked for and reverted": f"{PICKED}; {REVERT}",
    "picked, asked for, shipped and reverted": f"{PICKED}; {SHIP}; {REVERT}",
    "a promoted revert, then landed again": (
        f"{MERGED}; promote 8.0 merge; {REVERT}; promote 8.0 merge; run;"
        "revert_the_revert A 8.0 direct"
    ),
    "a shipped revert, then asked for again": (
        f"{MERGED}; {SHIP}; {REVERT}; {SHIP}; ask A 8.0; run; merge A 8.0 squash"
    ),
}

# Random stories that failed, shrunk.
FOUND = {
    "pushed by a script, and picked unasked": "fix B open; land_by_push B; run; pick B 8.0 -x",
    "ported from its head, and then pushed": "fix A open; port A 8.0 trailer; run; land_by_push A",
    "a hotfix, with routine work on staging": (
        f"extra_release; {MERGED}; fix C open; land_by_push C; port C 8.0 command; run;"
        f"merge C 8.0 squash; name_for_hotfix C 8.0; wait 2; run; {SHIP}"
    ),
    "picked onto shipping, and merged back": "fix A squash; hotfix A 8.0; run; merge_back 8.0",
    "reverted on shipping after a squashed promotion": (
        "fix A squash; pick A 8.0 bare; promote 8.0 squash; revert_on_shipping A 8.0 direct"
    ),
    "reverted on shipping after a rebased promotion": (
        "fix A open; port A 8.0 cited; merge A 8.0 rebase; promote 8.0 rebase;"
        "revert_on_shipping A 8.0 squash"
    ),
    "restored before a tag that never had the revert": (
        "fix A squash; pick A 8.0 -x; promote 8.0 merge; revert A 8.0 merge;"
        "revert_the_revert A 8.0 rebase; tag 8.0 light"
    ),
    "restored, and then a tag ships the revert": (
        "fix C open; port C 8.0 trailer; merge_fix C merge; merge C 8.0 squash; promote 8.0 merge;"
        "tag 8.0 light; revert C 8.0 squash; promote 8.0 rebase; revert_the_revert C 8.0 merge;"
        "run; tag 8.0 annotated"
    ),
    "reverted twice, tagged and landed again": (
        f"{MERGED}; promote 8.0 rebase; revert A 8.0 squash; ask A 8.0; run;"
        "revert_the_revert A 8.0 merge; revert A 8.0 rebase; tag 8.0 light; merge A 8.0 merge"
    ),
    "a hotfix after a revert on staging": f"{MERGED}; revert A 8.0 squash; hotfix A 8.0",
    "picked with only its title for a clue": "fix A merge; pick A 8.0 bare",
    "picked without a trailer after a reverted hotfix": (
        "fix A rebase; hotfix A 8.0; tag 8.0 light; revert_on_shipping A 8.0 squash; run;"
        "pick A 8.0 bare"
    ),
    "late, but in the tag of release day": (
        "fix A squash; wait code-complete; pick A 8.0 -x; promote 8.0 rebase; wait release-day;"
        "tag 8.0 annotated"
    ),
    "verified, reverted and asked for elsewhere": (
        f"fix A squash; pick A 8.0 bare; verify A; {REVERT}; ask A 9.0"
    ),
    "restored, verified and reverted again": (
        f"{MERGED}; {REVERT}; ask A 8.0; run; revert_the_revert A 8.0 merge; verify A;"
        "revert A 8.0 rebase"
    ),
    "a revert's own PR ships, and the fix lands again": (
        "fix A merge; ask A 8.0; run; merge A 8.0 rebase; revert A 8.0 rebase; promote 8.0 rebase;"
        "tag 8.0 annotated; ask A 8.0; run; merge A 8.0 rebase"
    ),
    "reverted on shipping, asked for, and reverted on staging": (
        "fix A squash; pick A 8.0 -x; promote 8.0 squash; revert_on_shipping A 8.0 squash;"
        f"ask A 8.0; {REVERT}"
    ),
    "asleep when shipping reverts a promotion that named nothing": (
        "fix A merge; pick A 8.0 bare; promote 8.0 squash; tag 8.0 light; run;"
        "revert_on_shipping A 8.0 squash"
    ),
    "a tag takes back what a squashed promotion brought": (
        f"{MERGED}; promote 8.0 squash; tag 8.0 light; revert_on_shipping A 8.0 rebase;"
        "tag 8.0 light"
    ),
    "shipped, reverted and shipped again, in three tags": (
        f"{MERGED}; promote 8.0 rebase; tag 8.0 light; revert A 8.0 squash; promote 8.0 rebase;"
        "tag 8.0 light; port A 8.0 trailer; merge A 8.0 merge; promote 8.0 merge; tag 8.0 light"
    ),
    "asleep when an extra release takes its tag": (
        f"{MERGED}; promote 8.0 merge; tag 8.0 annotated; run; extra_release"
    ),
    "closed, with only a trailer, before the fix merged": (
        "fix A open; port A 8.0 trailer; close A 8.0 dev; run; merge_fix A squash"
    ),
    "approved, pushed to and merged at once": (
        f"{ASKED}; approve A 8.0; run; push A 8.0; merge A 8.0 squash"
    ),
    "deferred by an approver who lost the role": f"{ASKED}; hold A 8.0 defer; run; lose_role",
    "rejected but merged, and the approver lost the role": (
        "fix A squash; port A 8.0 cited; reject A 8.0; merge A 8.0 merge; run; lose_role"
    ),
    "picked, merged again, reverted, and its line changed": (
        "fix B squash; ask B 8.0; fix A squash; run; pick B 8.0 bare; merge B 8.0 merge;"
        "revert B 8.0 squash; hotfix A 8.0; run; merge_back 8.0"
    ),
    "reverted on shipping, merged back and restored": (
        f"{MERGED}; promote 8.0 merge; revert_on_shipping A 8.0 rebase; run; merge_back 8.0;"
        "revert_the_revert A 8.0 merge"
    ),
    "a tag ships shipping's own revert, which staging takes in and undoes": (
        f"{MERGED}; {SHIP}; revert_on_shipping A 8.0 rebase; tag 8.0 annotated; run;"
        "merge_back 8.0; revert_the_revert A 8.0 merge"
    ),
    "asleep when staging undoes what was merged back": (
        "fix A squash; pick A 8.0 -x; promote 8.0 merge; revert_on_shipping A 8.0 merge; ask A 8.0;"
        "run; merge_back 8.0; tag 8.0 annotated; run; merge A 8.0 merge"
    ),
    "a squashed promotion is no work of shipping's own, even for a rebuild": (
        f"{MERGED}; wait code-complete; run; revert A 8.0 squash; promote 8.0 squash"
    ),
    "rejected, and closed by its author before a pass": (
        "fix A squash; port A 8.0 cited; ask A 8.0; run; reject A 8.0 rm; close A 8.0 dev"
    ),
    "reverted, and landed again by the first commit of a batch": (
        "fix A squash; ask A 8.0; run; merge A 8.0 merge; fix C merge; revert A 8.0 squash;"
        "port AC 8.0 cited; merge A 8.0 rebase; promote 8.0 rebase; revert A 8.0 rebase;"
        "tag 8.0 light; revert_the_revert A 8.0 direct"
    ),
    "a hotfix comes and goes while staging is without the fix": (
        "fix A rebase; port A 8.0 cited; merge A 8.0 squash; revert A 8.0 direct; hotfix A 8.0;"
        "revert_on_shipping A 8.0 direct; revert_the_revert A 8.0 direct"
    ),
    "a batch in another order than on main, and the other fix reverted": (
        "fix B squash; fix A open; port AB 8.0 trailer; merge B 8.0 rebase; merge_fix A rebase;"
        "revert B 8.0 rebase whole"
    ),
    "named for a hotfix after its tag": (
        "fix A squash; ask_on_issue A 8.0 pr; run; merge A 8.0 merge; fix B merge;"
        "port B 8.0 cited; order_merge B 8.0 approved; run; promote 8.0 rebase; wait reminder;"
        "tag 8.0 annotated; extra_release; name_for_hotfix A 8.0"
    ),
    "linked by a command that is older than the first import": (
        "fix B squash; port B 8.0 command; merge B 8.0 squash; wait 6"
    ),
    "approved and closed, and the approver lost the role": (
        "fix C rebase; fix B open; port BC 8.0 command; approve C 8.0 rm; close C 8.0 admin;"
        "run; lose_role"
    ),
    "begun on a line, and picked to another with only its title": (
        "fix_on_line 9.0 merge; run; pick C 8.0 bare"
    ),
    "a merge back brings a rebased copy past staging's revert": (
        "fix_on_line 8.0 rebase; promote 8.0 rebase; revert C 8.0 direct; promote 8.0 merge;"
        "run; tag 8.0 light; merge_back 8.0"
    ),
    "ported at the terminal, and asked for too": (
        "fix A squash; port_at_terminal A 8.0; ask A 8.0; run; merge A 8.0 squash"
    ),
    "a merge back restores what a rebased promotion kept": (
        "fix A squash; ask A 8.0; run; merge A 8.0 merge; promote 8.0 rebase; tag 8.0 light;"
        "revert A 8.0 merge; promote 8.0 merge; run; merge_back 8.0"
    ),
    "a merge back restores it under a later fix to its line": (
        "fix B merge; ask B 8.0; run; merge B 8.0 merge; fix A squash; promote 8.0 rebase;"
        "tag 8.0 light; revert B 8.0 rebase; hotfix A 8.0; run; merge_back 8.0"
    ),
    "asleep when shipping reverts a port that names nothing": (
        "fix B merge; port B 8.0 command; merge B 8.0 rebase; promote 8.0 squash; tag 8.0 light;"
        "run; revert_on_shipping B 8.0 merge"
    ),
    "asleep behind the first merge to its line": (
        "fix_on_line 8.0 merge; promote 8.0 squash; tag 8.0 annotated; run;"
        "revert_on_shipping C 8.0 rebase"
    ),
    "pushed by a script, and ported at the terminal": (
        "fix A open; land_by_push A; port_at_terminal A 8.0"
    ),
    "verified on a line that was cut with it, and reverted there": (
        "fix A rebase; cut_line; verify A; ask A 8.0; run; revert A 10.0 rebase"
    ),
    "a tag ships the revert of a merge back, which staging then undoes": (
        "fix A rebase; hotfix A 8.0; tag 8.0 annotated; run; merge_back 8.0;"
        "revert A 8.0 direct whole; promote 8.0 merge; tag 8.0 light;"
        "revert_the_revert A 8.0 direct"
    ),
    "an empty PR shares the fate of a port by hand": (
        "fix B merge; fix A merge; fix C merge; port A 8.0 trailer; port AC 8.0 cited;"
        "merge A 8.0 squash; promote 8.0 rebase; merge A 8.0 rebase;"
        "revert_on_shipping A 8.0 merge"
    ),
    "a follow-up merges too late, and the database is lost": (
        "fix A merge; ask A 8.0; run; fix B squash; merge A 8.0 squash; ask B 8.0; run;"
        "wait code-complete; run; merge B 8.0 squash"
    ),
    "a backport is reverted after code complete, and its follow-up never came": (
        "fix A merge; pick A 8.0 -x; promote 8.0 rebase; wait code-complete; run; fix B merge;"
        "revert A 8.0 squash"
    ),
    "a merge back answers a request, and is reverted": (
        "fix A squash; pick A 8.0 -x; promote 8.0 rebase; revert A 8.0 direct;"
        "promote 8.0 merge; run; ask A 8.0; merge_back 8.0; revert A 8.0 merge whole"
    ),
}
