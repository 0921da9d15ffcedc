import pytest
import requests


def merge_error(person, number=1, **fields):
    response = person.request("PUT", f"pulls/{number}/merge", fields)
    return response.status_code, response.json()["message"]


def numbers(site, path="pulls", **query):
    return [pull["number"] for pull in site.author.get(path, **query)]


def test_lists_keep_githubs_awkward_defaults(site):
    site.open_pr()
    site.author.branch("copy", "fix")
    site.open_pr("copy")
    site.clock.advance(seconds=1)
    site.author.comment(1, "x")
    assert numbers(site) == [2, 1]
    assert numbers(site, sort="updated") == [2, 1]
    assert numbers(site, sort="updated", direction="desc") == [1, 2]
    assert numbers(site, head="acme:fix") == [1]
    assert numbers(site, head="fix") == [2, 1]
    assert not site.author.get("pulls")[0].keys() & {"merged", "merged_by", "mergeable", "commits"}
    site.author.close(1)
    assert (numbers(site), numbers(site, state="all")) == ([2], [2, 1])


def test_duplicate_and_empty_pull_requests_are_refused(site):
    site.open_pr()
    with pytest.raises(requests.HTTPError, match="A pull request already exists for acme:fix"):
        site.open_pr()
    with pytest.raises(requests.HTTPError, match="No commits between main and release"):
        site.open_pr("release")


def test_an_unmerged_pull_request_names_a_throwaway_merge(site):
    site.open_pr()
    first, second = site.author.get("pulls/1"), site.author.get("pulls/1")
    assert (first["mergeable"], first["merge_commit_sha"]) == (None, None)
    assert (second["mergeable"], second["merged_at"]) == (True, None)
    assert len(site.author.get(f"commits/{second['merge_commit_sha']}")["parents"]) == 2


@pytest.mark.parametrize(
    ("method", "subjects", "parents"),
    [
        ("squash", ["Fix it (#1)"], 1),
        ("merge", ["Merge pull request #1 from acme/fix"], 2),
        ("rebase", ["Add a test", "Change the app"], 1),
    ],
)
def test_each_merge_method_lands_the_change(site, method, subjects, parents):
    site.author.commit("fix", {}, "Nothing")
    site.open_pr()
    before = site.author.commit("main", {"other.txt": "x"}, "Move on")
    site.clock.advance(days=1)
    sha = site.rm.merge(1, method)

    pull, commit = site.author.get("pulls/1"), site.author.get("commits/main")
    assert (pull["merge_commit_sha"], commit["sha"], pull["commits"]) == (sha, sha, 3)
    assert pull["merged_by"]["login"] == "rm"
    assert pull["merged_at"] == commit["commit"]["committer"]["date"] == "2024-01-09T12:00:00Z"
    assert len(commit["parents"]) == parents
    log = site.author.git("log", "--first-parent", "--format=%s", f"{before}..{sha}")
    assert log.splitlines() == subjects
    files = site.author.get(f"compare/{before}...{sha}")["files"]
    assert [file["filename"] for file in files] == ["src/app.txt", "test.txt"]
    assert numbers(site, f"commits/{sha}/pulls") == [1]
    first_parent = commit["parents"][0]["sha"]
    assert numbers(site, f"commits/{first_parent}/pulls") == ([1] if method == "rebase" else [])


def test_merging_is_refused_with_the_reason(site):
    site.open_pr(draft=True)
    assert merge_error(site.rm) == (405, "Pull Request is still a draft")
    site.author.mark_ready(1)
    assert merge_error(site.triager)[0] == 403
    assert merge_error(site.rm, sha="0" * 40)[0] == 409
    site.author.commit("main", {"src/app.txt": "other\n"}, "Disagree")
    assert merge_error(site.rm) == (405, "Pull Request is not mergeable")


def test_protection_holds_a_merge_until_it_is_satisfied(site):
    site.open_pr()
    app, sha = site.app(), site.author.get("pulls/1")["head"]["sha"]
    site.protect(
        required_status_checks={"strict": False, "checks": [{"context": "gate", "app_id": 7}]},
        required_pull_request_reviews={"required_approving_review_count": 1},
    )
    assert "approving review is required" in merge_error(site.rm)[1]
    with pytest.raises(requests.HTTPError, match="your own pull request"):
        site.author.review(1)
    site.rm.review(1)
    site.author.set_status(sha, "gate", "success")
    assert merge_error(site.rm) == (405, 'Required status check "gate" is expected.')
    app.set_status(sha, "gate", "success")
    assert site.rm.merge(1) == site.author.get("branches/main")["commit"]["sha"]


def test_a_locked_branch_yields_to_administrators_unless_enforced(site):
    site.open_pr()
    site.protect(lock_branch=True, enforce_admins=True)
    assert merge_error(site.admin)[0] == 405
    site.protect(lock_branch=True)
    assert (merge_error(site.rm)[0], merge_error(site.admin)[0]) == (405, 200)


def test_pushing_the_head_to_the_base_merges(site):
    site.open_pr()
    site.rm.git("push", "origin", "origin/fix:refs/heads/main")
    pull = site.author.get("pulls/1")
    assert (pull["merged"], pull["merged_by"]["login"], pull["commits"]) == (True, "rm", 2)


def test_the_head_is_followed_while_open_but_the_base_sha_is_not(site):
    site.open_pr()
    base = site.author.get("pulls/1")["base"]["sha"]
    followed = site.author.commit("fix", {"a": "1"}, "More")
    site.author.commit("main", {"b": "1"}, "Move on")
    site.author.close(1)
    site.author.commit("fix", {"a": "2"}, "Ignored")
    pull = site.author.get("pulls/1")
    assert (pull["head"]["sha"], pull["base"]["sha"]) == (followed, base)
    assert site.author.git("ls-remote", "origin", "refs/pull/1/head").startswith(followed)


def test_deleting_a_branch_closes_its_pull_requests_for_good(site):
    site.open_pr()
    site.author.delete_branch("fix")
    assert numbers(site) == []
    with pytest.raises(requests.HTTPError, match="has been deleted"):
        site.author.edit_pr(1, state="open")


def test_merging_closes_issues_and_retargets_what_was_stacked_on_it(site):
    site.admin.request("PATCH", "", {"delete_branch_on_merge": True})
    site.open_pr(body="Fixes acme/runtime#3")
    site.author.commit("next", {"a": "1"}, "Build on it", start="fix")
    site.open_pr("next", "fix")
    site.reader.request("POST", "issues", {"title": "Crash"})
    site.rm.merge(1, "merge")
    assert site.author.request("GET", "branches/fix").status_code == 404
    assert [(pull["number"], pull["base"]["ref"]) for pull in site.author.get("pulls")] == [
        (2, "main")
    ]
    assert site.author.get("issues/3")["state"] == "closed"


def test_files_report_renames_deletions_and_binaries(site):
    files = {"src/app.txt": None, "src/né w.txt": "one\n", "logo": b"\0\1", "z.txt": "z\n"}
    site.author.commit("move", files, "Move", start="main")
    site.open_pr("move")
    assert [
        (file["filename"], file["status"], file.get("previous_filename"), file.get("patch"))
        for file in site.author.get("pulls/1/files")
    ] == [
        ("logo", "added", None, None),
        ("src/né w.txt", "renamed", "src/app.txt", None),
        ("z.txt", "added", None, "@@ -0,0 +1 @@\n+z"),
    ]


def test_a_commit_closes_an_issue_on_reaching_the_default_branch(site):
    site.reader.request("POST", "issues", {"title": "Crash"})
    site.author.commit("fix", {"a": "b"}, "Mend\n\nFixes #1")
    assert site.author.get("issues/1")["state"] == "open"
    site.rm.merge(site.open_pr())
    assert site.author.get("issues/1")["state"] == "closed"


def test_a_description_can_close_another_pull_request(site):
    site.open_pr(base="release")
    site.rm.merge(site.open_pr(body="Closes #1"))
    assert (site.rm.get("pulls/1")["state"], site.rm.get("pulls/1")["merged"]) == ("closed", False)


def test_deleting_a_merged_branch_is_an_event(site):
    site.rm.merge(site.open_pr())
    site.author.delete_branch("fix")
    events = [each["event"] for each in site.author.get("issues/1/events")]
    assert events == ["merged", "closed", "head_ref_deleted"]


def test_a_strict_rule_calls_an_outdated_branch_behind(site):
    site.open_pr()
    site.author.commit("main", {"b": "1"}, "Move on")
    site.protect(required_status_checks={"strict": True, "contexts": []})
    assert [site.rm.get("pulls/1")["mergeable_state"] for _ in range(2)] == ["unknown", "behind"]


def test_a_required_check_is_pinned_to_the_app_that_last_reported_it(site):
    sha, app = site.author.get("commits/fix")["sha"], site.app()
    for person, context in ((app, "gate"), (app, "open"), (site.author, "ci")):
        person.set_status(sha, context, "success")
    checks = [{"context": "open", "app_id": -1}]
    site.protect(
        required_status_checks={"strict": False, "contexts": ["gate", "ci"], "checks": checks}
    )
    required = site.reader.get("branches/main")["protection"]["required_status_checks"]
    pins = {each["context"]: each["app_id"] for each in required["checks"]}
    assert pins == {"gate": 7, "ci": None, "open": None}
    assert required["enforcement_level"] == "non_admins"


def test_deleting_a_merged_branch_through_the_api_closes_what_was_stacked_on_it(site):
    site.author.commit("next", {"a": "1"}, "Build on it", start="fix")
    site.open_pr("next", "fix")
    site.rm.merge(site.open_pr())
    site.author.delete_branch("fix")
    assert numbers(site) == []


def test_a_repository_can_forbid_a_merge_method(site):
    site.open_pr()
    site.admin.request("PATCH", "", {"allow_merge_commit": False})
    assert site.author.get("")["allow_merge_commit"] is False
    assert merge_error(site.admin) == (405, "Merge commits are not allowed on this repository.")
    site.author.merge(1, "squash")


def test_only_the_expected_head_is_updated(site):
    def update(sha):
        return site.author.request("PUT", "pulls/1/update-branch", {"expected_head_sha": sha})

    site.open_pr()
    head, base = site.tip("fix"), site.author.commit("main", {"b": "1"}, "Move on")
    assert (update(base).status_code, update(head).status_code) == (422, 202)
    assert [each["sha"] for each in site.author.get("commits/fix")["parents"]] == [head, base]
