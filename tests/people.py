"""People who share a disk with the sandbox, which spares them the network."""

import shutil
from functools import cached_property
from io import BytesIO
from urllib.parse import parse_qsl, urlsplit

import requests

from bot.sandbox.messages import NO_ANSWER, Request
from bot.sandbox.people import Person


class _Direct(requests.adapters.BaseAdapter):
    """Hands a request to the sandbox's gateway. The bot always goes over HTTP."""

    def __init__(self, gateway, api):
        self._gateway, self._api = gateway, api

    def send(self, request, **_):
        url, body = urlsplit(request.url), request.body or b""
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        headers, origin = dict(request.headers.lower_items()), f"http://{url.netloc}"
        answer = self._gateway.answer(
            Request(request.method, url.path, query, headers, body, origin, self._api)
        )
        if answer.status == NO_ANSWER:
            raise requests.ConnectionError(request=request)
        response = requests.Response()
        response.status_code, response.raw = answer.status, BytesIO(answer.body)
        response.request, response.url, response.encoding = request, request.url, "utf-8"
        response.headers.update(answer.headers)
        return response

    def close(self):
        pass


class NearbyPerson(Person):
    """Reads and writes objects in place. Refs still move by the API, under the sandbox's rules."""

    def __init__(self, box, *details):
        super().__init__(*details)
        self._box = box
        self._session.mount(self.url, _Direct(box._gateway, self.url))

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
