"""A story of the writes that merging needs: two PRs to a strict branch, and one through a queue."""

from bot.sandbox.people import rule
from tests.faults.schedules import KILLS
from tests.faults.story import final_state, play_stage
from tests.world import ANSWERS, REPO, STAGING_8, STAGING_9

DRIVERS = (*KILLS, "overlap")  # the others write a configuration of their own
GATE = {"context": "servicing/approval"}


def play(world, faults=()):
    """As `story.play`. The state includes what each staging branch ends up with."""
    world.configure('auto_merge = "squash"\nnewer_lines_first = false')
    strict = {"strict_required_status_checks_policy": True, "required_status_checks": [GATE]}
    built = rule("required_status_checks", required_status_checks=[GATE, {"context": "build"}])
    world.admin.add_ruleset(rule("required_status_checks", **strict), include=STAGING_8)
    world.admin.add_ruleset(built, "merge_queue", include=STAGING_9)
    fix = world.fix()
    prs = [world.backport(fix), world.backport(), queued := world.backport(fix, STAGING_9)]

    def build(ref):
        world.box.run_workflow(REPO, ref, "CI", {"build": "success"})

    def approve():
        build(world.pull(queued)["head"]["sha"])
        for pr in prs:
            world.author.edit_pr(pr, body=ANSWERS)
            world.reviewer.review(pr)
            world.rm.label(pr, "Servicing-approved")

    def hold():
        world.dev.label(queued, "NO-MERGE")

    def release():
        world.dev.unlabel(queued, "NO-MERGE")

    def finish():
        (group,) = [b for b in world.author.get("branches") if b["name"].startswith("gh-")]
        build(group["commit"]["sha"])

    writes, struck = [], []
    for stage, people in enumerate([approve, hold, release, finish]):
        writes.append(play_stage(world, people, [f for f in faults if f.stage == stage], struck))
    trees = [world.author.git("rev-parse", f"origin/{b}^{{tree}}") for b in (STAGING_8, STAGING_9)]
    merged = [world.pull(pr)["merged"] for pr in prs]
    return (merged, trees, final_state(world)), writes, struck
