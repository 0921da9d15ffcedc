"""Reads GitHub. It is asked after every action, and `requests` costs several times as much."""

import json
from http.client import HTTPConnection
from itertools import count
from urllib.parse import urlencode, urlsplit

PAGE = 100


class Api:
    def __init__(self, url, repo, login):
        self._connection = HTTPConnection(urlsplit(url).netloc)
        self._repo, self._login = repo, login

    def close(self):
        self._connection.close()

    def get(self, path, **query):
        """A path without a leading slash is relative to the repository."""
        path = path if path.startswith("/") else f"/repos/{self._repo}/{path}"
        headers = {"Authorization": f"token {self._login}", "User-Agent": "oracle"}
        self._connection.request("GET", f"{path}?{urlencode(query)}".rstrip("?"), None, headers)
        response = self._connection.getresponse()
        body = response.read()
        assert response.status == 200, (path, body)
        return json.loads(body)

    def every(self, path, **query):
        found = []
        for page in count(1):
            found += self.get(path, **query, per_page=PAGE, page=page)
            if len(found) < page * PAGE:
                break
        return found
