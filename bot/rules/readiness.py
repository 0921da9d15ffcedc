"""What still stands between an open backport and its merge, and who acts next."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from bot.config.schema import Line, PathRule
from bot.model.blockers import Kind, Obstacle
from bot.model.case import Carrier, Case, Fix
from bot.model.markers import Ledger
from bot.model.pull import Pull
from bot.rules import paths, protection
from bot.rules.approval import Verdict
from bot.rules.directives import Directives
from bot.rules.holds import holds
from bot.rules.lines import age, is_supported, takes_every_fix
from bot.rules.nominations import is_security_fix
from bot.rules.scene import Scene
from bot.rules.state import Findings


def obstacles(
    scene: Scene,
    case: Case,
    carrier: Carrier,
    verdict: Verdict | None,
    directives: Directives,
    ledgers: dict[int, Ledger],
) -> list[Obstacle]:
    found = [
        *_content(scene, carrier),
        *_paths(scene, carrier, directives),
        *_other_lines(scene, case, carrier, ledgers),
        *_other_changes(case, carrier),
        *protection.demands(scene, carrier),
        *_approval(scene, carrier, verdict, directives),
        *_branch(scene, carrier, directives),
        *holds(scene, carrier, directives),
    ]
    return directives.unwaived(found)


def before_opening(
    scene: Scene, fix: Fix, line: Line, found: Findings, refusal: str | None
) -> Obstacle | None:
    """Why a live request has no PR. `refusal` is GitHub's, in this pass."""
    attempt = fix.attempts[line.branch]
    evidence = attempt.trial.evidence if attempt.trial else None
    reverts = [landing.revert.commit for landing in found.landings if landing.revert]
    if error := attempt.error or refusal:
        return Obstacle(Kind.ERROR, {"line": line, "message": error})
    if not fix.pull.merged_at:
        return Obstacle(Kind.FIX_UNMERGED, {"fix": fix.pull.number})
    if attempt.lookalike:
        values = {"line": line, "fix": fix.pull.number, "pr": attempt.lookalike}
        return Obstacle(Kind.LOOKALIKE, values)
    if attempt.after:
        named = () if attempt.after_secret else attempt.after
        return Obstacle(Kind.PREREQUISITE, {"line": line, "fixes": named})
    if attempt.is_being_resolved:
        return Obstacle(Kind.RESOLVER, {"line": line})
    if found.conflicts:
        return Obstacle(Kind.CONFLICT, {"line": line, "attempt": attempt})
    if evidence and reverts:
        return Obstacle(Kind.UNDONE, {"line": line, "commit": reverts[-1]})
    if evidence:
        return Obstacle(Kind.EVIDENCE, {"line": line, "evidence": evidence})
    return Obstacle(Kind.OBSERVING, {"line": line}) if scene.config.mode == "observe" else None


def newer_lines_without(scene: Scene, case: Case, fix: Fix) -> list[Line]:
    """The lines, newer than one with an open PR for the fix, that have neither it nor such a PR."""
    pull = fix.pull
    opened = [c.line for c in case.carriers.values() if c.inspection and pull.number in c.sources]
    opened = [line for line in opened if line in scene.lines]
    wanted = scene.config.newer_lines_first and not is_security_fix(scene, case, pull.number)
    if not (opened and pull.merge_commit and wanted):
        return []
    return [
        line
        for line in scene.lines
        if age(line.version) > min(age(other.version) for other in opened)
        and takes_every_fix(line, scene.now)
        and line.target in scene.branches
        and line not in opened
        and not any(landing.stands for landing in case.landings.get((pull.number, line.branch), ()))
    ]


def is_adapted_draft(scene: Scene, pull: Pull) -> bool:
    """The bot opens drafts for no other reason."""
    return pull.draft and scene.is_me(pull.author) and not pull.events("ready", "drafted")


def unanswered(scene: Scene, pull: Pull) -> list[str]:
    written = scene.form.answers(pull.body) if scene.needs_approval(pull) else {}
    return [name for name, answer in written.items() if not answer]


def _content(scene: Scene, carrier: Carrier) -> Iterator[Obstacle]:
    assert carrier.inspection
    pull = carrier.pull
    if pull.draft:
        adapted = is_adapted_draft(scene, pull) and carrier.comparison != ()
        yield Obstacle(Kind.ADAPTED if adapted else Kind.DRAFT)
    if marked := carrier.inspection.diff.conflict_markers:
        yield Obstacle(Kind.MARKERS, {"files": marked})
    if not carrier.inspection.merges or pull.merge_state == "dirty":
        yield Obstacle(Kind.MERGE_CONFLICT, {"branch": pull.base})
    if names := unanswered(scene, pull):
        yield Obstacle(Kind.TEMPLATE, {"sections": names})


def _paths(scene: Scene, carrier: Carrier, directives: Directives) -> Iterator[Obstacle]:
    assert carrier.inspection
    for rule in scene.config.path_rules:
        if rule.name in directives.sign_offs or (
            rule.lines and carrier.line.version not in rule.lines
        ):
            continue
        lacking = [
            f"{folder}{path}"
            for folder, changed in _folders(rule, carrier.inspection.diff.paths).items()
            if not paths.matching(rule.needs, changed)
            for path in paths.matching(rule.touching, changed)
        ]
        if lacking:
            yield Obstacle(Kind.PATH_RULE, {"rule": rule, "files": lacking})


def _folders(rule: PathRule, changed: tuple[str, ...]) -> dict[str, list[str]]:
    """With `within`, each matching folder has to satisfy the rule by itself."""
    pattern = rule.within.strip("/").split("/") if rule.within else []
    folders: dict[str, list[str]] = {}
    for path in changed:
        *head, tail = path.split("/", len(pattern))
        if len(head) == len(pattern) and all(map(fnmatchcase, head, pattern)):
            folders.setdefault("".join(f"{part}/" for part in head), []).append(tail)
    return folders


def _other_lines(
    scene: Scene, case: Case, carrier: Carrier, ledgers: dict[int, Ledger]
) -> Iterator[Obstacle]:
    """Somebody who upgrades must not lose a fix that they had."""
    if not scene.config.newer_lines_first or scene.is_on_mainline(carrier.pull):
        return
    for number in carrier.sources:
        presence, requests = case.fixes[number].presence, ledgers[number].requests
        lacking = [
            line
            for line in scene.lines
            if age(line.version) > age(carrier.line.version)
            and takes_every_fix(line, scene.now)
            and line.branch in presence
            and not presence[line.branch]
            and not (line.branch in requests and requests[line.branch].cancelled)
        ]
        if lacking:
            yield Obstacle(Kind.NEWER_LINE, {"fix": number, "lines": lacking})


def _other_changes(case: Case, carrier: Carrier) -> Iterator[Obstacle]:
    for number in carrier.sources:
        if commit := case.fixes[number].reverted_by:
            yield Obstacle(
                Kind.FIX_REVERTED,
                {"fix": number, "commit": commit, "branch": case.fixes[number].pull.base},
            )
    for companion in carrier.companions:
        state = companion.link.state
        if state != "merged" and not (companion.mutual and state == "open"):
            yield Obstacle(Kind.COMPANION, {"link": companion.link})


def _approval(
    scene: Scene, carrier: Carrier, verdict: Verdict | None, directives: Directives
) -> Iterator[Obstacle]:
    if verdict and not verdict.passes:
        values = {
            "standing": verdict.standing,
            "by": directives.decision.by if directives.decision else None,
            "reason": directives.reason,
            "labelled": carrier.pull.has_label(scene.config.labels.approved),
            "unanswered": Kind.TEMPLATE not in directives.waivers
            and bool(unanswered(scene, carrier.pull)),
        }
        is_unasked = verdict.standing in ("none", "more-info") and not values["labelled"]
        yield Obstacle(Kind.APPROVAL, values, is_unasked or bool(values["unanswered"]))


def _branch(scene: Scene, carrier: Carrier, directives: Directives) -> Iterator[Obstacle]:
    pull, line = carrier.pull, carrier.line
    if pull.base != line.target and not (directives.pin and directives.pin.is_pending(scene.now)):
        pending = [r for r in scene.releases(line) if r.is_hotfix and not r.is_out(scene.now)]
        yield Obstacle(Kind.STAGING, {"branch": line.target, "hotfix": next(iter(pending), None)})
    if not is_supported(line, scene.now):
        yield Obstacle(Kind.UNSUPPORTED, {"line": line})
