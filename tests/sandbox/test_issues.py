"""Comments, labels, assignees, milestones and statuses."""

import pytest


@pytest.fixture(autouse=True)
def pull_request(site):
    site.open_pr()


def names(site):
    return [label["name"] for label in site.author.get("issues/1/labels")]


def test_since_finds_edited_comments_and_direction_needs_sort(site):
    old, untouched = site.reader.comment(1, "old"), site.reader.comment(1, "untouched")
    site.clock.advance(minutes=1)
    new = site.reader.comment(1, "new")
    site.clock.advance(minutes=1)
    site.reader.request("PATCH", f"issues/comments/{old}", {"body": "edited"})

    def listed(**query):
        return [comment["id"] for comment in site.author.get("issues/comments", **query)]

    assert listed(since="2024-01-08T21:01:00+09:00") == [old, new]
    assert listed(direction="desc") == [old, untouched, new]
    assert listed(sort="updated", direction="desc") == [old, new, untouched]


def test_writers_edit_other_peoples_comments(site):
    path = f"issues/comments/{site.reader.comment(1, 'mine')}"
    assert site.triager.request("PATCH", path, {"body": "x"}).status_code == 403
    edited = site.author.request("PATCH", path, {"body": "forged"}).json()
    assert (edited["body"], edited["user"]["login"]) == ("forged", "reader")


def test_a_repeated_reaction_is_200_and_a_lock_leaves_only_writers_comments(site):
    path = f"issues/comments/{site.reader.comment(1, 'x')}/reactions"
    answers = [site.rm.request("POST", path, {"content": "+1"}).status_code for _ in range(2)]
    assert answers == [201, 200]
    site.rm.request("PUT", "issues/1/lock")
    assert site.rm.request("POST", path, {"content": "eyes"}).status_code == 403
    statuses = [
        person.request("POST", "issues/1/comments", {"body": "x"}).status_code
        for person in (site.author, site.reader, site.app())
    ]
    assert statuses == [201, 403, 403]


def test_labels_ignore_case_and_need_triage(site):
    assert site.reader.request("POST", "issues/1/labels", ["bug"]).status_code == 403
    site.triager.label(1, "Area/GC")
    site.author.label(1, "area/gc")
    assert names(site) == ["Area/GC"]
    assert site.author.request("POST", "labels", {"name": "AREA/GC"}).status_code == 422
    assert site.author.request("DELETE", "issues/1/labels/Area/GC").status_code == 404
    site.author.unlabel(1, "AREA/gc")
    assert site.author.request("DELETE", "issues/1/labels/Area%2FGC").status_code == 404
    events = site.author.get("issues/events")
    assert [(event["event"], event["actor"]["login"]) for event in events] == [
        ("unlabeled", "author"),
        ("labeled", "triager"),
    ]
    assert events[0]["label"].keys() == {"name", "color"}


def test_updating_replaces_labels_or_silently_drops_them(site):
    site.author.label(1, "a", "b")
    site.author.edit_pr(1, labels=["c"])
    site.triager.edit_pr(1, labels=["d"])
    assert names(site) == ["c"]
    assert [issue["number"] for issue in site.author.get("issues", labels="C")] == [1]
    assert site.author.get("issues", labels="c,d") == []


def test_people_who_cannot_be_assigned_are_ignored(site):
    body = {"assignees": ["rm", "stranger", "nobody"]}
    issue = site.author.request("POST", "issues/1/assignees", body).json()
    assert [user["login"] for user in issue["assignees"]] == ["rm"]


def test_a_milestone_loses_its_time_and_lists_only_while_open(site):
    body = {"title": "8.0.2", "due_on": "2024-02-13T23:00:00Z"}
    assert site.rm.request("POST", "milestones", body).json()["due_on"] == "2024-02-13T07:00:00Z"
    assert site.rm.request("POST", "milestones", body).status_code == 422
    site.rm.request("PATCH", "milestones/1", {"state": "closed"})
    assert (site.rm.get("milestones"), len(site.rm.get("milestones", state="all"))) == ([], 1)


def test_the_combined_status_is_pending_until_a_status_exists(site):
    sha = site.author.get("pulls/1")["head"]["sha"]
    run = {"name": "build", "head_sha": sha, "conclusion": "success"}
    assert site.admin.request("POST", "check-runs", run).status_code == 403
    assert site.app().request("POST", "check-runs", run).status_code == 201
    assert site.author.get("commits/fix/status")["state"] == "pending"
    assert site.triager.request("POST", f"statuses/{sha}", {"state": "success"}).status_code == 404
    site.author.set_status(sha, "CI", "failure")
    site.rm.set_status(sha, "ci", "success")
    combined = site.author.get("commits/fix/status")
    assert (combined["state"], combined["total_count"]) == ("success", 1)
    statuses = site.author.get("commits/fix/statuses")
    assert [status["creator"]["login"] for status in statuses] == ["rm", "author"]


def test_everything_but_checks_moves_updated_at(site):
    def moves(action):
        site.clock.advance(seconds=1)
        before = site.author.get("pulls")[0]["updated_at"]
        action()
        return site.author.get("pulls")[0]["updated_at"] != before

    sha = site.author.get("pulls/1")["head"]["sha"]
    assert not moves(lambda: site.author.set_status(sha, "ci", "success"))
    assert moves(lambda: site.author.comment(1, "x"))
    assert moves(lambda: site.author.label(1, "x"))
    assert moves(lambda: site.author.edit_pr(1, body="x"))
    assert moves(lambda: site.rm.review(1))
    assert moves(lambda: site.author.commit("fix", {"a": "b"}, "More"))


def test_a_deleted_account_becomes_the_ghost(site):
    site.reader.comment(1, "x")
    site.box.remove_user("reader")
    assert site.author.get("issues/1/comments")[0]["user"]["login"] == "ghost"
    assert site.reader.request("GET", "").status_code == 401


def test_a_pull_request_and_its_issue_have_different_ids(site):
    issue, pull = site.author.get("issues/1"), site.author.get("pulls/1")
    assert issue["id"] != pull["id"]
    assert issue["node_id"] == pull["node_id"]


def test_a_status_takes_no_character_beyond_16_bits(site):
    path = f"statuses/{site.author.get('commits/fix')['sha']}"
    bodies = [
        {"state": "success", "description": text} for text in ("\N{CHECK MARK}", "\N{ROCKET}")
    ]
    assert [site.rm.request("POST", path, body).status_code for body in bodies] == [201, 422]


def test_a_check_run_links_to_its_app_by_default(site):
    run = site.app().request("POST", "check-runs", {"name": "a", "head_sha": "fix"}).json()
    assert run["details_url"] == run["app"]["external_url"]


def test_labels_and_comments_run_out(site, monkeypatch):
    site.author.label(1, *map(str, range(100)))
    assert site.author.request("POST", "issues/1/labels", ["more"]).status_code == 422
    monkeypatch.setattr("bot.sandbox.rest.comments.MAX_COMMENTS", 1)
    site.author.comment(1, "x")
    assert site.author.request("POST", "issues/1/comments", {"body": "y"}).status_code == 403


def test_a_lock_stops_readers_deleting_their_comments(site):
    path = f"issues/comments/{site.reader.comment(1, 'x')}"
    site.rm.request("PUT", "issues/1/lock")
    assert [each.request("DELETE", path).status_code for each in (site.reader, site.rm)] == [
        403,
        204,
    ]


def test_the_triage_role_edits_issues(site):
    site.stranger.request("POST", "issues", {"title": "Crash"})
    assert site.reader.request("PATCH", "issues/2", {"title": "x"}).status_code == 403
    assert site.triager.request("PATCH", "issues/2", {"title": "x"}).json()["title"] == "x"


def test_readers_reopen_only_what_they_closed(site):
    site.reader.request("POST", "issues", {"title": "Crash"})
    for closer, status in ((site.reader, 200), (site.rm, 403)):
        closer.close(2)
        assert site.reader.request("PATCH", "issues/2", {"state": "open"}).status_code == status
