import base64
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bot.git.compare import span_of, summarise
from bot.git.engine import attempt
from bot.git.mirror import Mirror, PushRefused
from bot.git.process import GitError
from tests.git.project import numbered


@pytest.fixture
def mirror(project, tmp_path):
    project.git("config", "uploadpack.allowFilter", "true")
    with Mirror(tmp_path / "data/mirror", project.path.as_uri(), lambda: "s3cret") as mirror:
        yield mirror


def test_an_annotated_tag_is_listed_as_its_own_object(project, mirror):
    project.git("tag", "-am", "One", "v1")
    tip, refs = project.tip(), mirror.remote_refs()
    assert (refs.branches, refs.tags) == ({"main": tip, "release": tip}, {"v1": project.tip("v1")})
    assert not mirror.has(tip)


def test_a_backport_fetches_only_the_blobs_it_needs_in_batches(project, mirror):
    names = [f"file{n}" for n in range(20)]
    project.cut({name: numbered(l1=name) for name in names} | {"untouched": "big"})
    onto = project.commit("release", {"code.txt": None, "renamed": numbered(l1="release")})
    changes = {name: numbered(l1=name, l9="x") for name in names}
    fix = project.commit("main", changes | {"code.txt": numbered(l20="fixed")})
    mirror.fetch([onto, fix])
    trial = attempt(mirror, [fix], onto)
    mirror.push(trial.commit, "backport/one", None)
    assert project.tree("backport/one") == project.cherry_picked(onto, fix)
    assert summarise(mirror, span_of(mirror, trial.commit, onto)).additions == 21
    assert len(list(mirror.git_dir.glob("objects/pack/*.pack"))) == 2
    assert mirror.workshop.look_up(project.tip("main:untouched")) is None
    assert not any(b"s3cret" in f.read_bytes() for f in mirror.git_dir.rglob("*") if f.is_file())


def test_adapting_and_prerequisites_work_without_blobs(project, mirror):
    onto = project.tip("release")
    needed = project.commit("main", {"code.txt": numbered(l4="first")})
    project.commit("main", {"code.txt": numbered(l4="first", l25="other")})
    fix = project.commit("main", {"code.txt": numbered(l4="first", l5="fixed", l25="other")})
    mirror.fetch([fix])
    trial = attempt(mirror, [fix], onto)
    assert (trial.outcome, trial.prerequisites[0].commit) == ("adapted", needed)


def test_present_commits_need_no_server_and_absent_ones_are_an_error(project, mirror):
    tip = project.tip()
    mirror.fetch([tip])
    with pytest.raises(GitError, match="1" * 40):
        mirror.fetch(["1" * 40])
    mirror.close()
    shutil.rmtree(project.path)
    with Mirror(mirror.git_dir, project.path.as_uri(), str) as later:
        later.fetch([tip])


def test_a_push_never_overwrites_what_it_did_not_expect(project, mirror):
    old, new = project.tip(), project.commit("main", {"a": "a"})
    mirror.fetch([new])
    mirror.push(new, "topic", None)
    with pytest.raises(PushRefused, match="already exists"):
        mirror.push(old, "topic", None)
    with pytest.raises(PushRefused, match="moved"):
        mirror.push(old, "topic", old)
    mirror.push(old, "topic", new)
    assert project.tip("topic") == old


def test_a_refusal_gives_the_servers_reason(project, mirror):
    hook = project.path / ".git/hooks/pre-receive"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\necho 'refusing without workflows permission'; exit 1\n")
    hook.chmod(0o755)
    project.git("config", "core.hooksPath", str(hook.parent))
    mirror.fetch([project.tip()])
    with pytest.raises(PushRefused, match="workflows permission"):
        mirror.push(project.tip(), "topic", None)


@pytest.mark.parametrize("victim", ["HEAD", "config", "objects/pack/*.pack", "objects/pack/*.idx"])
def test_a_damaged_mirror_is_made_again(project, mirror, victim):
    onto, fix = project.commit("release", {"b": "b"}), project.commit("main", {"a": "a"})

    def one_pass():
        with Mirror(mirror.git_dir, project.path.as_uri(), str) as again:
            again.fetch([onto, fix])
            return attempt(again, [fix], onto).outcome

    one_pass()
    for file in mirror.git_dir.glob(victim):
        file.chmod(0o644)
        file.write_bytes(b"[damage" + file.read_bytes()[7:-30])
    with suppress(GitError):
        one_pass()
    assert one_pass() == "clean"


def test_the_token_goes_only_in_a_header_and_a_refused_one_never_prompts(tmp_path):
    seen = []

    class Refuser(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Refuser) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/acme/project.git"
        try:
            with Mirror(tmp_path / "m", url, lambda: "s3cret") as m, pytest.raises(GitError) as e:
                m.remote_refs()
        finally:
            server.shutdown()
    secret = base64.b64encode(b"x-access-token:s3cret").decode()
    assert set(seen) == {f"Basic {secret}"}
    assert secret not in str(e.value) and "s3cret" not in str(e.value)
