"""Git's objects as values, and how they are spelled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

DIRECTORY = 0o040000
SUBMODULE = 0o160000


class Entry(NamedTuple):
    mode: int
    oid: str

    @property
    def is_file(self) -> bool:
        """A regular file, as opposed to a directory, a symlink or a submodule."""
        return self.mode & 0o170000 == 0o100000

    @property
    def is_directory(self) -> bool:
        return self.mode == DIRECTORY

    @property
    def is_blob(self) -> bool:
        return self.mode not in (DIRECTORY, SUBMODULE)


class Change(NamedTuple):
    """One path that differs between two trees. A rename is a deletion and an addition."""

    path: bytes
    old: Entry | None
    new: Entry | None


@dataclass(frozen=True, slots=True)
class Commit:
    oid: str
    tree: str
    parents: tuple[str, ...]
    author: bytes  # name, address and date, as stored
    committer: bytes
    encoding: bytes | None
    message: bytes
    signed: bool = False  # it has a signature, which nothing here checks

    @property
    def text(self) -> str:
        return self.decoded(self.message)

    def decoded(self, field: bytes) -> str:
        try:
            return field.decode((self.encoding or b"utf-8").decode(), "replace")
        except (LookupError, ValueError):
            return field.decode(errors="replace")


def parse_commit(oid: str, data: bytes) -> Commit:
    head, _, message = data.partition(b"\n\n")
    pairs = [line.partition(b" ")[::2] for line in head.split(b"\n")]
    fields = dict(reversed(pairs))
    return Commit(
        oid,
        fields[b"tree"].decode(),
        tuple(value.decode() for key, value in pairs if key == b"parent"),
        fields.get(b"author", b""),
        fields.get(b"committer", b""),
        fields.get(b"encoding"),
        message,
        b"gpgsig" in fields,
    )


def format_commit(
    tree: str,
    parents: tuple[str, ...],
    author: bytes,
    committer: bytes,
    message: bytes,
    encoding: bytes | None = None,
) -> bytes:
    head = [f"tree {tree}".encode(), *(f"parent {parent}".encode() for parent in parents)]
    head += [b"author " + author, b"committer " + committer]
    if encoding:
        head.append(b"encoding " + encoding)
    return b"\n".join([*head, b"", message])


def parse_tree(data: bytes, oid_bytes: int) -> dict[bytes, Entry]:
    entries = {}
    start = 0
    while start < len(data):
        end = data.index(b"\0", start)
        mode, _, name = data[start:end].partition(b" ")
        start = end + 1 + oid_bytes
        entries[name] = Entry(int(mode, 8), data[end + 1 : start].hex())
    return entries


def format_tree(entries: Mapping[bytes, Entry]) -> bytes:
    def order(name: bytes) -> bytes:
        return name + b"/" if entries[name].mode == DIRECTORY else name

    return b"".join(
        b"%o %s\0%s" % (entries[name].mode, name, bytes.fromhex(entries[name].oid))
        for name in sorted(entries, key=order)
    )


def parse_changes(raw: bytes) -> tuple[Change, ...]:
    """Reads `diff-tree --raw -z --no-renames`."""

    def entry(mode: bytes, oid: bytes) -> Entry | None:
        return Entry(int(mode, 8), oid.decode()) if int(mode, 8) else None

    fields = raw.split(b"\0")
    changes = []
    for record, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old, new, _ = record[1:].split()
        changes.append(Change(path, entry(old_mode, old), entry(new_mode, new)))
    return tuple(changes)


def directories(path: bytes) -> list[bytes]:
    """The directories that hold a path, outermost first, without the root."""
    parts = path.split(b"/")
    return [b"/".join(parts[:depth]) for depth in range(1, len(parts))]


def shown(raw: bytes) -> str:
    """A path or a line as text that is safe to store and print, whatever its encoding."""
    return raw.decode(errors="backslashreplace")
