"""The page with sign-in, beside the sandbox and the real bot."""

import html
import re
import socket
from contextlib import contextmanager
from urllib.parse import urlsplit

import requests

from bot.serve.web.app import create_app
from bot.serve.web.server import listening
from bot.store.store import Store
from tests.world import ANSWERS, REPO, as_app

SECRET, PRIVATE = "client-s3cret", "acme/internal"
HOST = "127.0.0.1"


class Visitor(requests.Session):
    """A browser without a screen."""

    def __init__(self, url):
        super().__init__()
        self.url, self.headers["Accept"] = url, "text/html"

    def open(self, path=""):
        return self.get(self.url + path)

    def text(self, path=""):
        response = self.open(path)
        assert response.status_code == 200, response.text
        return response.text

    def authorize(self, login, path="", **form):
        """Gives the address that GitHub sends them back to."""
        asked = self.get(self.url + "sign-in", params={"next": path})
        agreed = self.post(asked.url, {"login": login, **form}, allow_redirects=False)
        return agreed.headers["Location"]

    def sign_in(self, login):
        assert self.get(self.authorize(login)).status_code == 200
        return self

    def form(self, path, choices):
        """What a view's form would send. A choice is by number, with or without a reason."""
        page = self.text(path)
        fields = {"csrf": re.search(r'name="csrf" value="(.*?)"', page)[1]}
        for name, choice in choices.items():
            key = html.unescape(re.search(rf'name="do:(\S+ {name}\b[^"]*)"', page)[1])
            chosen, reason = (choice, "") if isinstance(choice, str) else choice
            fields |= {f"do:{key}": chosen, f"why:{key}": reason}
        return fields

    def send_form(self, fields):
        return self.post(self.url + "decide", fields)


class Desk:
    def __init__(self, url, store, woken):
        self.url, self.store, self.woken = url, store, woken

    def visitor(self, login=None):
        return Visitor(self.url).sign_in(login) if login else Visitor(self.url)


def set_up(world, url, serve="", repo=""):
    """The bot as an App that people can sign in to. Gives the page's environment."""
    as_app(world)
    client_id = world.box.allow_sign_in("servicing", SECRET, f"{url}signed-in")
    world.configure(repo=repo, top=f'[serve]\nurl = "{url}"\n{serve}')
    return {"GITHUB_APP_CLIENT_ID": client_id, "GITHUB_APP_CLIENT_SECRET": SECRET}


def free_url():
    with socket.create_server((HOST, 0)) as free:
        return f"http://{HOST}:{free.getsockname()[1]}/"


@contextmanager
def open_desk(world, serve="", repo="", **environ):
    url, woken = free_url(), []
    environ = set_up(world, url, serve, repo) | environ
    world.run()
    with Store(world.config) as store:
        app = create_app(store, world.config, environ, world.clock, woken.append)
        with listening(app, HOST, urlsplit(url).port):
            yield Desk(url, store, woken)


def add_private_repo(world, seed):
    """One that `visitor` cannot see. Gives its table for the configuration."""
    world.box.add_repo(PRIVATE, seed, private=True)
    world.box.set_access(PRIVATE, "visitor", False)
    author = world.person("author", PRIVATE)
    author.commit("plan", {"plan.cs": "x"}, "Hushed plan", start="main")
    number = author.open_pr("plan", "main", "Hushed plan", "")
    author.merge(number)
    author.comment(number, "/backport to 8.0")
    return f'[[repos]]\nname = "{PRIVATE}"'


def submitted(world, *versions, title=None):
    """A fix, and its backports to these lines, which await approval."""
    fix = world.fix(title=title)
    world.author.comment(fix, f"/backport to {' '.join(versions)}")
    world.run()
    prs = [world.row(fix, f"release/{version}-staging", REPO)["pr"] for version in versions]
    for pr in prs:
        world.author.edit_pr(pr, body=world.pull(pr)["body"].split("##")[0] + ANSWERS)
        world.author.comment(pr, "/servicing consider")
    world.run()
    return fix, *prs
