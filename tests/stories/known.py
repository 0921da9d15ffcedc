"""Stories that release 0.1.0 got wrong."""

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
