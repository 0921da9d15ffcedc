"""Running beyond one machine, with Procrastinate. Imported only where `queue = true`."""

from importlib.util import find_spec

from bot.base.errors import ServicingError
from bot.store.engine import NEEDS_EXTRA

if not find_spec("procrastinate"):
    raise ServicingError(f"queue: {NEEDS_EXTRA}")
