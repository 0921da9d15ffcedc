import pytest
import requests

from bot.base.errors import ServicingError
from tests.sandbox.test_graphql import pull

HEAD = "isCrossRepository headRepository { nameWithOwner } headRepositoryOwner { login }"


@pytest.fixture
def fork(site):
    """The reader's fork, with pull request 1 from its own version of the branch `fix`."""
    fork = site.reader.fork()
    fork.commit("fix", {"mine.txt": "1"}, "Mine", start="main")
    site.reader.open_pr("reader:fix", "main", "From a fork")
    return fork


def pull_ref(site):
    site.author.git("fetch", "origin", "+refs/pull/1/head:refs/seen")
    return site.author.git("rev-parse", "refs/seen")


def test_a_fork_copies_the_refs_and_belongs_to_whoever_made_it(site):
    response = site.stranger.request("POST", "forks")
    data, fork = response.json(), site.stranger.fork()
    assert (response.status_code, data["fork"], fork.repo) == (202, True, "stranger/runtime")
    assert data["parent"]["full_name"] == data["source"]["full_name"] == "acme/runtime"
    assert fork.get("")["id"] == data["id"]
    assert [branch["name"] for branch in fork.get("branches")] == ["fix", "main", "release"]
    assert fork.request("POST", "issues", {"title": "x"}).status_code == 410
    assert site.stranger.open_pr("stranger:fix", "main", "Fix it") == 1
    with pytest.raises(ServicingError, match="denied to admin"):
        site.person("admin", site.reader.fork().repo).commit("main", {}, "x")


def test_a_fork_can_have_another_name_and_only_the_default_branch(site):
    site.box.add_repo("reader/mine")
    made = site.reader.request("POST", "forks", {"name": "mine", "default_branch_only": True})
    assert made.json()["full_name"] == "reader/mine-1"
    assert [branch["name"] for branch in site.reader.fork().get("branches")] == ["main"]


def test_a_pull_request_names_its_fork(site, fork):
    site.open_pr()
    theirs, ours = site.author.get("pulls/1"), site.author.get("pulls/2")
    head = theirs["head"]
    assert (head["label"], head["user"]["login"]) == ("reader:fix", "reader")
    assert (head["repo"]["full_name"], theirs["base"]["label"]) == ("reader/runtime", "acme:main")
    assert (theirs["maintainer_can_modify"], ours["maintainer_can_modify"]) == (True, False)
    for owner, number in (("reader", 1), ("acme", 2)):
        assert [each["number"] for each in site.rm.get("pulls", head=f"{owner}:fix")] == [number]
    assert pull(site, HEAD) == {
        "isCrossRepository": True,
        "headRepository": {"nameWithOwner": "reader/runtime"},
        "headRepositoryOwner": {"login": "reader"},
    }
    assert site.author.get("compare/main...reader:fix")["ahead_by"] == 1
    with pytest.raises(requests.HTTPError, match="already exists for reader:fix"):
        site.reader.open_pr("reader:fix", "main", "Again")


def test_the_pull_ref_follows_the_fork_and_not_a_branch_of_the_same_name(site, fork):
    sha = fork.commit("fix", {"mine.txt": "2"}, "More")
    site.author.commit("fix", {"a": "b"}, "Unrelated")
    site.author.delete_branch("fix")
    assert pull_ref(site) == sha == site.author.get("pulls")[0]["head"]["sha"]
    assert site.author.get("/repos/reader/runtime/activity")[0]["after"] == sha
    fork.delete_branch("fix")
    assert site.author.get("pulls/1")["state"] == "closed"


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_merged_change_outlives_the_fork(site, fork, method):
    site.admin.request("PATCH", "", {"delete_branch_on_merge": True})
    message = site.rm.get(f"commits/{site.rm.merge(1, method)}")["commit"]["message"]
    assert ("from reader/fix" in message) == (method == "merge")
    assert site.rm.request("GET", "branches/fix").ok and fork.request("GET", "branches/fix").ok
    fork.delete_repo()
    assert site.rm.git("show", "origin/main:mine.txt") == "1"
    assert site.rm.get("pulls/1")["merged"]


def test_deleting_a_fork_closes_its_pull_requests_and_leaves_their_refs(site, fork):
    sha = fork.get("commits/fix")["sha"]
    assert site.admin.request("DELETE", "/repos/reader/runtime").status_code == 403
    fork.delete_repo()
    assert fork.request("GET", "").status_code == 404
    data = site.author.get("pulls/1")
    assert (data["state"], data["head"]["repo"], pull_ref(site)) == ("closed", None, sha)
    assert pull(site, HEAD) == {
        "isCrossRepository": True,
        "headRepository": None,
        "headRepositoryOwner": {"login": "reader"},
    }
    site.reader.fork()
    with pytest.raises(requests.HTTPError, match="repository that submitted"):
        site.reader.edit_pr(1, state="open")


def test_maintainers_push_to_the_proposed_branch_alone(site, fork):
    maintainer = site.person("rm", fork.repo)
    assert maintainer.commit("fix", {"a": "b"}, "Tidy") == pull_ref(site)
    with pytest.raises(ServicingError, match="permission denied"):
        maintainer.commit("main", {"a": "b"}, "Intrude")
    site.rm.commit("main", {"c": "d"}, "Move on")
    assert site.app().request("PUT", "pulls/1/update-branch").status_code == 403
    assert site.rm.request("PUT", "pulls/1/update-branch").status_code == 202
    assert fork.get("commits/fix")["sha"] == pull_ref(site)
    site.reader.close(1)
    with pytest.raises(ServicingError, match="denied to rm"):
        maintainer.commit("fix", {"a": "c"}, "Too late")


def test_only_a_forks_writer_can_let_maintainers_in(site, fork):
    fields = {"title": "x", "head": "reader:fix", "base": "release"}
    assert "fork_collab" in site.rm.request("POST", "pulls", fields).text
    assert site.rm.request("POST", "pulls", fields | {"maintainer_can_modify": False}).ok


def test_a_private_fork_is_hidden_from_apps_and_goes_with_its_original(site):
    site.admin.request("PATCH", "", {"private": True})
    path = f"/repos/{site.reader.fork().repo}"
    people = (site.author, site.stranger, site.app())
    assert [each.request("GET", path).status_code for each in people] == [200, 404, 404]
    site.admin.delete_repo()
    assert site.reader.request("GET", path).status_code == 404


def test_the_oldest_fork_succeeds_a_public_original(site):
    first, second = site.reader.fork(), site.author.fork()
    site.admin.delete_repo()
    assert (first.get("")["fork"], second.get("")["parent"]["full_name"]) == (False, first.repo)


def test_the_forks_owner_can_shut_maintainers_out(site, fork):
    assert site.rm.request("PATCH", "pulls/1", {"maintainer_can_modify": False}).status_code == 422
    site.reader.edit_pr(1, maintainer_can_modify=False)
    with pytest.raises(ServicingError, match="denied to rm"):
        site.person("rm", fork.repo).commit("fix", {"a": "b"}, "Tidy")


def test_an_app_cannot_bring_in_a_forks_workflow_through_a_ref(site, fork):
    sha = fork.commit("fix", {".github/workflows/ci.yml": "on: push\n"}, "Add CI")
    ref = {"ref": "refs/heads/copy", "sha": sha}
    assert site.app(workflows=False).request("POST", "git/refs", ref).status_code == 403
    assert site.app().request("POST", "git/refs", ref).status_code == 201
