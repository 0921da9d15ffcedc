"""`worker`: does the work that `serve` puts on the queue."""

import os

from bot.base.errors import ServicingError
from bot.cli.options import DEFAULT_CONFIG, ConfigFile


def worker(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Keep running: take the jobs that `serve` queues in PostgreSQL."""
    from bot.base import logs
    from bot.config.load import load

    settings = load(config, needs_repos=True)
    if not settings.queue:
        raise ServicingError(
            f"{config}: queue: workers need `queue = true` and a PostgreSQL `database`; "
            "without them, `serve` does the work itself"
        )
    from bot.serve.queue.worker import work

    logs.configure()
    work(settings, os.environ)
