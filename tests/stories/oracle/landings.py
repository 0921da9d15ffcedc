"""The arrivals of one fix on one line, told by its mark coming and going."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Tag:
    name: str
    commit: str
    seen: datetime  # when it was really made
    dated: datetime  # all that git says: its own date, or for a lightweight one its commit's
    annotated: bool


@dataclass
class Landing:
    commit: str  # the branch's tip just after it
    on_staging: bool
    promoted: bool
    inherited: bool = False  # the line was cut after the fix
    disturbed: bool = False  # it has been reverted at some time
    doubted: bool = False  # it stood while a landing on the line's other branch was reverted
    reverted_on: set[str] = field(default_factory=set)
    tag: Tag | None = None  # the first of the tags that have held it since the last that did not
    tags: list[Tag] = field(default_factory=list)  # every tag that held it

    @property
    def run(self):
        """The names of the tags that have held it since the last that did not."""
        return [tag.name for tag in self.tags if self.tag and tag.seen >= self.tag.seen]


class Landings(list):
    verified = False  # somebody has said so since the last revert

    @property
    def standing(self):
        return [landing for landing in self if not landing.reverted_on]

    def staging_gained(self, commit, restored):
        """A revert of a revert brings back the old landing; anything else is a new one."""
        undone = [landing for landing in self if "staging" in landing.reverted_on]
        if restored and undone:
            undone[-1].reverted_on.remove("staging")
        else:
            self.append(Landing(commit, on_staging=True, promoted=False))

    def staging_lost(self):
        self._revert("staging", lambda landing: landing.on_staging)

    def shipping_gained(self, commit, by_promotion):
        if not by_promotion:
            self.append(Landing(commit, on_staging=False, promoted=True))
        elif not any(landing.promoted for landing in self.standing):
            for landing in self.standing[-1:]:  # a hotfix picks it
                landing.promoted = True
        for landing in self:
            if by_promotion and landing.on_staging:
                landing.reverted_on.discard("shipping")

    def shipping_lost(self, by_promotion):
        """A promotion only passes on a revert that staging had, or has taken back since."""
        self._revert("shipping", lambda one: one.promoted and not (by_promotion and one.on_staging))

    def merged_back(self, holds):
        """Staging takes over what happened on the shipping branch, as if it had happened there."""
        for landing in self:
            if "shipping" in landing.reverted_on and not holds:
                landing.reverted_on = {"staging"}
            landing.on_staging |= holds != bool(landing.reverted_on)

    def promoted(self, commits):
        for landing in self:
            landing.promoted |= landing.commit in commits

    def tagged(self, tag, holds):
        arrived = [landing for landing in self if landing.promoted]
        held = [landing for landing in arrived if not landing.reverted_on] or arrived[-1:]
        for landing in self:
            if holds and any(landing is other for other in held):
                landing.tag = landing.tag or tag
                landing.tags.append(tag)
            else:
                landing.tag = None

    def _revert(self, branch, is_hit):
        stood = self.standing
        for landing in filter(is_hit, self):
            landing.reverted_on.add(branch)
            landing.disturbed, self.verified = True, False
        for landing in self.standing if len(self.standing) < len(stood) else ():
            landing.doubted = True
