import pytest
from requests import HTTPError

from bot.sandbox.gitstore import GitFailure


def reason(site, ref):
    return site.reader.get(f"commits/{ref}")["commit"]["verification"]["reason"]


def tree_of(site, ref):
    return site.reader.get(f"commits/{ref}")["commit"]["tree"]["sha"]


def make_commit(site, person, **more):
    fields = {"message": "Made", "tree": tree_of(site, "fix"), "parents": [site.tip("main")]}
    return person.request("POST", "git/commits", fields | more).json()


@pytest.mark.parametrize(
    ("method", "expected"), [("merge", "valid"), ("squash", "valid"), ("rebase", "unsigned")]
)
def test_github_signs_its_own_commits_but_not_rebased_ones(site, method, expected):
    site.open_pr()
    site.author.commit("main", {"b": "1"}, "Move on")
    site.author.request("PUT", "pulls/1/update-branch")
    nodes = site.pull("commits(last: 2) { nodes { commit { signature { isValid } } } }")["commits"]
    assert [each["commit"]["signature"] for each in nodes["nodes"]] == [None, {"isValid": True}]
    assert reason(site, site.rm.merge(1, method)) == expected


def test_only_an_apps_plain_commit_is_signed(site):
    app, who = site.app(), {"name": "A", "email": "a@example.com"}
    made = make_commit(site, app)
    assert (made["verification"]["verified"], made["author"]["name"]) == (True, "servicing[bot]")
    for person, more in [(site.author, {}), (app, {"author": who}), (app, {"committer": who})]:
        assert make_commit(site, person, **more)["verification"]["reason"] == "unsigned"
    copied = make_commit(site, app, signature=made["verification"]["signature"])
    assert not copied["verification"]["verified"]


def test_required_signatures_leave_squashing_to_the_author(site):
    app = site.app()
    site.admin.add_ruleset("required_signatures", include="~ALL")
    with pytest.raises(HTTPError, match="verified signatures"):
        app.branch("signed", make_commit(site, site.author)["sha"])
    app.branch("signed", make_commit(site, app)["sha"])
    app.open_pr("signed", "main", "Signed")
    for person, method in ((app, "rebase"), (site.rm, "squash")):
        with pytest.raises(HTTPError, match="requires signed commits"):
            person.merge(1, method)
    app.merge(1, "squash")


def test_an_ssh_signature_must_be_the_committers(site):
    def push(key):
        signing = ["-c", "gpg.format=ssh", "-c", f"user.signingKey={key}"]
        sha = site.author.git(
            *signing, "commit-tree", "-S", "-m", "Signed", "-p", "origin/main", "origin/fix^{tree}"
        )
        site.author.git("push", "origin", f"{sha}:refs/heads/main")
        return sha

    site.admin.add_ruleset("required_signatures")
    with pytest.raises(GitFailure, match="verified signatures"):
        push(site.rm.add_signing_key())
    good = site.reader.get(f"git/commits/{push(site.author.add_signing_key())}")["verification"]
    assert good["reason"] == "valid"
    copied = make_commit(site, site.author, signature=good["signature"])
    assert copied["verification"]["reason"] == "invalid"
    assert site.author.request("POST", "/user/ssh_signing_keys", {"key": "x"}).status_code == 422


def test_a_tree_takes_every_mode_and_deletions(site):
    def create(*entries):
        fields = {"base_tree": tree_of(site, "fix"), "tree": entries}
        return site.author.request("POST", "git/trees", fields)

    store, binary = site.box.git_of("acme/runtime"), {"content": "AP8=", "encoding": "base64"}
    blob = site.author.request("POST", "git/blobs", binary).json()["sha"]
    tree = create(
        {"path": "bin/né w", "mode": "100755", "type": "blob", "sha": blob},
        {"path": "link", "mode": "120000", "type": "blob", "content": "test.txt"},
        {"path": "module", "mode": "160000", "type": "commit", "sha": "1" * 40},
        {"path": "old", "mode": "040000", "type": "tree", "sha": tree_of(site, "main")},
        {"path": "src/app.txt", "mode": "100644", "type": "blob", "sha": None},
    ).json()
    assert {each["path"]: each["mode"] for each in tree["tree"]} == {
        "bin": "040000",
        "link": "120000",
        "module": "160000",
        "old": "040000",
        "test.txt": "100644",
    }
    assert store.run("ls-tree", f"{tree['sha']}:bin").startswith(b"100755")
    assert store.run("show", f"{tree['sha']}:bin/né w") == b"\0\xff"
    for bad in ({"sha": None}, {"sha": "1" * 40}, {}, {"path": "../a", "sha": blob}):
        assert create({"path": "absent", "mode": "100644", **bad}).status_code == 422
