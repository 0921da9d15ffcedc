"""The hourly allowance. It is counted and reported, but only a fault refuses a request."""

from dataclasses import dataclass, field

from bot.base.clock import Clock

LIMIT = 5000


@dataclass
class Window:
    reset: int
    used: int = 0

    def report(self) -> dict[str, int]:
        remaining = LIMIT - self.used
        return {"limit": LIMIT, "remaining": remaining, "used": self.used, "reset": self.reset}


@dataclass
class Quota:
    clock: Clock
    windows: dict[tuple[str | None, str], Window] = field(default_factory=dict)

    def window(self, login: str | None, resource: str, cost: int = 0) -> Window:
        now = int(self.clock().timestamp())
        window = self.windows.get((login, resource))
        # Starting afresh just short of the limit lets a test with a stopped clock go on.
        if window is None or now >= window.reset or window.used + cost >= LIMIT:
            window = self.windows[login, resource] = Window(now + 3600)
        return window

    def charge(self, login: str | None, resource: str, cost: int) -> dict[str, str]:
        """Spend some allowance, and give the headers that report it."""
        window = self.window(login, resource, cost)
        window.used += cost
        values = {**window.report(), "resource": resource}
        return {f"X-RateLimit-{name.title()}": str(value) for name, value in values.items()}
