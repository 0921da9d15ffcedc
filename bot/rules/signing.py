"""When the bot's commits must be signed."""

from bot.config.schema import Line
from bot.model.actions import Finish
from bot.model.case import Carrier
from bot.rules.scene import Scene


def is_wanted(scene: Scene, base: str, head: str) -> bool:
    return scene.config.sign_commits or any(scene.protection(b).signatures for b in (base, head))


def finish_for(scene: Scene, line: Line, base: str, head: str) -> Finish | None:
    """For a push to a PR from `head` to `base`, which is one of the line's branches."""
    sign, dco = is_wanted(scene, base, head), scene.config.dco
    tips = tuple(scene.branches[branch] for branch in line.branches if branch in scene.branches)
    return Finish(sign, dco, tips, f"{scene.now:%F %H}") if sign or dco else None


def is_overdue(scene: Scene, carrier: Carrier) -> bool:
    """The bot's PR is older than the rule, and cannot merge as it is.

    The setting alone is no reason to push, which can dismiss reviews.
    """
    unsigned = carrier.untouched and carrier.inspection and carrier.inspection.unsigned
    required = scene.protection(carrier.pull.base).signatures
    return bool(unsigned and required and carrier.pull.base == carrier.line.target)
