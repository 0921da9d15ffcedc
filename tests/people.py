"""People who share a disk with the sandbox, which spares their git the network."""

import shutil
from functools import cached_property

from bot.sandbox.people import Person


class NearbyPerson(Person):
    """Reads and writes objects in place. Refs still move over HTTP, under the sandbox's rules."""

    def __init__(self, box, *details):
        super().__init__(*details)
        self._box = box

    @cached_property
    def _store(self):
        return self._box.git_of(self.repo)

    def commit(self, branch, files, message, start=None):
        store, ref = self._store, f"refs/heads/{branch}"
        if parent := store.resolve(start or ref):
            script = self._import_script(parent, files, message) + b"reset refs/latest\n"
            sha = store.run("fast-import", "--quiet", stdin=script).decode().strip()
            if store.branch(branch):
                moved = self.request("PATCH", f"git/{ref}", {"sha": sha, "force": bool(start)})
            else:
                moved = self.request("POST", "git/refs", {"ref": ref, "sha": sha})
            if moved.ok:
                self._checkout = (branch, sha)
                return sha
        # A real push can do more, such as begin a repository, and otherwise says why not.
        return super().commit(branch, files, message, start)

    def _fetch(self):
        clone = self._clone / ".git"
        (clone / "objects/info/alternates").write_text(f"{self._store.path}/objects\n")
        shutil.rmtree(clone / "refs/remotes", ignore_errors=True)
        lines = [
            f"{sha} {ref.replace('refs/heads/', 'refs/remotes/origin/', 1)}\n"
            for ref, sha in dict(self._store.refs).items()
            if ref.startswith(("refs/heads/", "refs/tags/"))
        ]
        (clone / "packed-refs").write_text("".join(lines))
