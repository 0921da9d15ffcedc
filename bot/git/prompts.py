"""Finds a repository's PR templates, wherever GitHub would."""

import re

from bot.git.mirror import Mirror
from bot.git.objects import Entry

MAX_TEMPLATES = 20
MAX_LENGTH = 65_536  # of a description

_NAME = re.compile(rb"pull_request_template(\.\w+)?", re.I)


def pr_templates(mirror: Mirror, tip: str) -> tuple[str, ...]:
    mirror.fetch([tip])
    shop = mirror.workshop

    def inside(entry: Entry) -> dict[bytes, Entry]:
        return shop.tree(entry.oid) if entry.is_directory else {}

    root = shop.tree(mirror.tree_of(tip))
    homes = [inside(entry) for name, entry in root.items() if name.lower() in (b".github", b"docs")]
    named = (e for folder in (*homes, root) for name, e in folder.items() if _NAME.fullmatch(name))
    files = [file for entry in named for file in inside(entry).values() or [entry]][:MAX_TEMPLATES]
    mirror.download(files)
    texts = filter(None, map(shop.text, files))
    return tuple(text.decode("utf-8-sig", "replace")[:MAX_LENGTH] for text in texts)
