"""Real git over HTTP, and borrowed repositories."""

import random
import shutil
import subprocess

import pytest
import requests

from bot.base.errors import ServicingError
from tests.sandbox.conftest import git


def snapshot(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_a_stock_git_clones_and_pushes_with_the_token_as_password(site, tmp_path):
    site.admin.request("PATCH", "", {"private": True})
    url, clone = site.author.get("")["clone_url"], tmp_path / "clone"
    with pytest.raises(subprocess.CalledProcessError):
        git(tmp_path, "clone", url, "clone")
    git(tmp_path, "clone", url.replace("//", "//x-access-token:author@"), "clone")
    # Large enough that git sends it in chunks.
    (clone / "large").write_bytes(random.Random(0).randbytes(1_200_000))
    git(clone, "add", ".")
    git(clone, "commit", "-m", "Add a large file")
    git(clone, "push")
    assert site.author.get("commits/main")["sha"] == git(clone, "rev-parse", "HEAD")
    assert site.author.get("contents/large")["encoding"] == "none"


@pytest.mark.parametrize("options", [["--symref"], ["--heads"], ["--tags"]])
def test_the_sandbox_lists_refs_as_git_itself_does(site, tmp_path, options):
    site.open_pr()
    site.author.git("tag", "-a", "-m", "A tag of a tag", "v1-again", "v1")
    site.author.git("push", "origin", "v1-again")
    served, on_disk = site.author.get("")["clone_url"], site.box.git_of("acme/runtime").path
    listed = git(tmp_path, "ls-remote", *options, served)
    assert listed == git(tmp_path, "ls-remote", *options, str(on_disk)) != ""
    assert listed == git(tmp_path, "-c", "protocol.version=0", "ls-remote", *options, served)


def test_an_empty_repository_takes_a_root_commit(site):
    site.box.add_repo("acme/new")
    author = site.person("author", "acme/new")
    for path in ("commits/main", "git/ref/heads/main", "git/matching-refs/heads"):
        assert author.request("GET", path).status_code == 409
    author.commit("main", {"a": "b"}, "Start")
    commit = author.get("commits/main")
    assert (commit["parents"], commit["author"]["login"]) == ([], "author")
    assert commit["commit"]["author"]["date"] == "2024-01-08T12:00:00Z"


def test_a_rebase_by_hand_is_logged_with_the_servers_time(site):
    site.rm.commit("main", {"b": "1"}, "Move on")
    first = site.author.commit("topic", {"a": "1"}, "Topic", start="release")
    site.clock.advance(hours=1)
    site.author.git("rebase", "origin/main")
    site.author.git("push", "--force")
    log = site.author.get("activity", ref="topic", per_page=1)
    assert [(each["activity_type"], each["before"], each["timestamp"]) for each in log] == [
        ("force_push", first, "2024-01-08T13:00:00Z"),
        ("branch_creation", "0" * 40, "2024-01-08T12:00:00Z"),
    ]


def test_pushing_needs_write_access_and_never_moves_pull_refs(site):
    site.open_pr()
    with pytest.raises(ServicingError, match="denied to triager"):
        site.triager.commit("fix", {"a": "b"}, "Mine")
    with pytest.raises(ServicingError, match="hidden ref"):
        site.author.git("push", "--force", "origin", "origin/main:refs/pull/1/head")


def test_protection_refuses_pushes(site):
    site.protect("fix", required_pull_request_reviews={})
    with pytest.raises(ServicingError, match="through a pull request"):
        site.author.commit("fix", {"a": "b"}, "Direct")
    with pytest.raises(ServicingError, match="Cannot force-push"):
        site.admin.commit("fix", {"a": "b"}, "Rewrite", start="main")
    with pytest.raises(requests.HTTPError, match="Cannot delete"):
        site.admin.delete_branch("fix")
    assert site.admin.commit("fix", {"a": "b"}, "Exempt") == site.admin.get("commits/fix")["sha"]


def test_an_app_needs_a_permission_to_push_workflows(site):
    workflow = {".github/workflows/ci.yml": "on: push\n"}
    site.author.commit("main", {".github/workflows/old.yml": "on: push\n"}, "Already there")
    app = site.app(workflows=False)
    app.commit("plain", {"a": "b"}, "Plain", start="main")
    reason = (
        r"remote rejected.*workflow `\.github/workflows/ci\.yml` without `workflows` permission"
    )
    with pytest.raises(ServicingError, match=reason):
        app.commit("plain", workflow, "Workflow")
    assert site.app().commit("plain", workflow, "Workflow") == app.get("commits/plain")["sha"]


def test_a_workflow_that_another_branch_has_needs_no_permission(site):
    path = ".github/workflows/ci.yml"
    site.author.commit("main", {path: "on: push\n"}, "Add CI")
    app = site.app(workflows=False)
    sha = app.commit("backport", {path: "on: push\n"}, "The same file", start="release")
    assert app.get("commits/backport")["sha"] == sha
    for files in ({path: "on: fork\n"}, {path: None}, {".github/workflows/b.yml": "on: push\n"}):
        with pytest.raises(ServicingError, match="without `workflows` permission"):
            app.commit("backport", files, "Not the same")


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [("lose-response", "502"), ("drop", "Empty reply"), ("hang", "Empty reply")],
)
def test_a_push_can_lose_its_response(site, fault, complaint):
    site.spoil(fault, "*/git-receive-pack", times=2)
    with pytest.raises(ServicingError, match=complaint):
        site.author.commit("fix", {"a": "b"}, "Lost")
    assert site.author.get("commits/fix")["commit"]["message"] == "Lost"


def test_a_borrowed_repository_is_never_written_and_may_be_incomplete(site, seed, tmp_path):
    source = shutil.copytree(seed / ".git", tmp_path / "source.git")
    blob = git(seed, "rev-parse", "fix:test.txt")
    (source / "objects" / blob[:2] / blob[2:]).unlink()
    (source / "config").unlink()
    (source / "HEAD").write_text("ref: refs/heads/release\n")
    before = snapshot(source)

    site.box.add_repo("acme/borrowed", source)
    author = site.person("author", "acme/borrowed")
    assert author.get("")["default_branch"] == "release"
    assert author.get("tags")[0]["commit"]["sha"] == git(seed, "rev-parse", "main")
    author.commit("fix", {"a": "b"}, "More")
    author.merge(author.open_pr("fix", "release", "Fix it"))
    author.delete_branch("fix")
    assert author.get("pulls/1")["changed_files"] == 3
    assert snapshot(source) == before


def test_a_folder_inside_a_repository_is_not_mistaken_for_it(site, seed):
    with pytest.raises(ServicingError, match="is not a git repository"):
        site.box.add_repo("acme/wrong", seed / "src")


def test_a_long_comparison_ends_with_the_newest_commit_unless_paged(site, monkeypatch):
    monkeypatch.setattr("bot.sandbox.rest.history.MAX_COMMITS", 1)
    whole = site.author.request("GET", "compare/main...fix")
    assert [each["commit"]["message"] for each in whole.json()["commits"]] == ["Add a test"]
    assert (whole.json()["total_commits"], whole.links) == (2, {})
    first, second = (site.author.get("compare/main...fix", per_page=1, page=n) for n in (1, 2))
    assert first["commits"][0]["commit"]["message"] == "Change the app"
    assert ("files" in first, "files" in second) == (True, False)


def test_long_lists_of_files_are_cut_off(site):
    site.author.commit("fix", {f"many/{n}": "" for n in range(3001)}, "Many")
    assert len(site.author.get("contents/many", ref="fix")) == 1000
    pages = [site.author.get("commits/fix", page=n)["files"] for n in (10, 11)]
    assert list(map(len, pages)) == [300, 0]


def test_contents_follow_a_link_to_a_file_and_list_a_submodule_as_one(site):
    sha = site.author.commit("main", {"near": "src/app.txt", "far": "../outside"}, "Targets")
    modes = {
        name: f"120000,{site.author.get(f'contents/{name}')['sha']}" for name in ("near", "far")
    }
    for name, entry in (modes | {"module": f"160000,{sha}"}).items():
        site.author.git("update-index", "--add", "--cacheinfo", f"{entry},{name}")
    site.author.git("commit", "-m", "Link")
    site.author.git("push")
    listed = {each["name"]: each["type"] for each in site.author.get("contents/")}
    assert listed == {"far": "symlink", "module": "file", "near": "symlink", "src": "dir"}
    assert (
        site.author.get("contents/near")["content"]
        == site.author.get("contents/src/app.txt")["content"]
    )
    assert site.author.get("contents/far")["target"] == "../outside"
    assert site.author.get("contents/module")["type"] == "submodule"
