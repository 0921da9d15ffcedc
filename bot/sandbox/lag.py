"""A replica that has fallen behind: one account's reads show the site as it was before a write."""

from copy import deepcopy
from datetime import timedelta

from bot.sandbox.model import Hub, User


class Replica:
    def __init__(self, hub: Hub, reader: User, seconds: int) -> None:
        # Git is not behind, and neither is time.
        live = (hub.clock, hub.quota, *(repo.git for repo in hub.repos.values()))
        hub.rendered.clear()
        self.hub = deepcopy(hub, {id(part): part for part in live})
        self._login, self._until = reader.login, hub.clock() + timedelta(seconds=seconds)

    def serves(self, user: User) -> bool:
        return user.login == self._login and self.hub.clock() < self._until
