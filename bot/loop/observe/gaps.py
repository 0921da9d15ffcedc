"""Runs the audit, so that the read model has the fixes that nobody has asked for."""

from dataclasses import replace
from datetime import timedelta

from bot.audit.gaps import find_gaps
from bot.loop.observe.sources import Sources
from bot.model import markers
from bot.model.backport import Gap
from bot.rules.lines import takes_every_fix
from bot.rules.nominations import is_confidential
from bot.rules.scene import Scene


def open_gaps(sources: Sources, scene: Scene) -> tuple[Gap, ...]:
    """Leaving out those that somebody has dealt with, by a request, a PR or a refusal."""
    days, mainline = scene.config.audit_days, scene.branches.get(scene.repo.default_branch)
    if not (days and mainline):
        return ()
    lines = [
        (line, scene.branches[line.target]) for line in scene.lines if line.target in scene.branches
    ]
    since = (scene.now - timedelta(days=days)).replace(hour=0, minute=0, second=0, microsecond=0)

    sources.mirror.fetch([mainline, *(tip for _, tip in lines)])
    wanted = {line.branch for line, _ in lines if takes_every_fix(line, scene.now)}
    found = [gap for gap in sources.git(find_gaps)(mainline, lines, since) if gap.line in wanted]
    fixes = {pull.number: pull for pull in sources.pulls({gap.fix for gap in found if gap.fix})}

    def is_dealt_with(gap: Gap) -> bool:
        if gap.fix not in fixes:
            return False
        backports = sources.store.backports_of(scene.repo.id, [gap.fix])
        declined = gap.line in markers.ledger_of(fixes[gap.fix], scene.me).requests
        return declined or any(b.line == gap.line and b.row.state != "dropped" for b in backports)

    return tuple(
        replace(gap, confidential=gap.fix in fixes and is_confidential(scene, fixes[gap.fix]))
        for gap in found
        if not is_dealt_with(gap)
    )
