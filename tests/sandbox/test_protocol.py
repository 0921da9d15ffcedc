"""What holds for every request: paging, ETags, strictness, identity, redirects and faults."""

import time

import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import rsa
from github import Auth, Github

from bot.base.errors import ServicingError
from bot.sandbox.people import Person

AUTHOR = {"Authorization": "Bearer author"}
COMMENTS = "/repos/acme/runtime/issues/1/comments"


def test_pages_link_by_repository_id(site):
    for number in range(31):
        site.author.request("POST", "labels", {"name": f"label-{number:02}"})
    first = site.author.request("GET", "labels")
    assert len(first.json()) == 30
    address = f"{site.url}/repositories/{site.author.get('')['id']}/labels?page=2"
    assert first.links["next"]["url"] == address
    assert len(site.author.get("labels", per_page=7)) == 31


def test_an_unchanged_answer_is_a_free_304(site, http):
    url = f"{site.url}/repos/acme/runtime/pulls"
    first = http.get(url, headers=AUTHOR)
    tagged = AUTHOR | {"If-None-Match": first.headers["ETag"]}
    second = http.get(url, headers=tagged)
    assert second.status_code == 304
    assert (
        first.headers["X-RateLimit-Remaining"] == second.headers["X-RateLimit-Remaining"] == "4999"
    )
    assert second.headers["Date"] == "Mon, 08 Jan 2024 12:00:00 GMT"
    assert http.get(url, headers=tagged | {"Authorization": "token rm"}).status_code == 200
    site.open_pr()
    assert http.get(url, headers=tagged).status_code == 200


def test_a_list_shows_every_kind_of_change_at_once(site):
    def listed():
        return site.rm.get("pulls")[0]

    site.open_pr(draft=True)
    assert listed()["draft"]
    site.author.mark_ready(1)
    assert not listed()["draft"]
    assert site.author.commit("fix", {"a": "b"}, "More") == listed()["head"]["sha"]
    site.author.get("pulls/1")
    assert site.author.get("pulls/1")["merge_commit_sha"] == listed()["merge_commit_sha"]
    site.box.remove_user("author")
    assert listed()["user"]["login"] == "ghost"


def test_pygithubs_objects_work_unchanged(site):
    site.open_pr()
    pauses = {"seconds_between_requests": None, "seconds_between_writes": None}
    with Github(auth=Auth.Token("admin"), base_url=site.url, retry=None, **pauses) as github:
        repo = github.get_repo("acme/runtime")
        repo.get_branch("main").edit_protection(required_approving_review_count=1)
        pull = repo.get_pulls()[0]
        pull.add_to_labels("bug")
        pull.create_review(event="APPROVE")
        repo.get_commit(pull.head.sha).create_status("success")
        assert [status.state for status in repo.get_commit("fix").get_statuses()] == ["success"]
        assert pull.merge().merged
        assert repo.get_contents("src/app.txt").decoded_content == b"two\n"


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "stargazers", None, 404),
        ("GET", "pulls?since=2024-01-01T00:00:00Z", None, 422),
        ("GET", "pulls?state=merged", None, 422),
        ("GET", "pulls?page=two", None, 422),
        ("GET", "activity?page=2", None, 422),
        ("GET", "contents/..%2Fconfig", None, 404),
        ("GET", "commits/--all", None, 422),
        ("POST", "pulls", {"title": "x", "head": "fix", "base": "main", "labels": []}, 422),
        ("POST", "pulls", {"title": "x", "head": "fix", "base": "main", "draft": "yes"}, 422),
        ("POST", "pulls", {"title": "x" * 257, "head": "fix", "base": "main"}, 422),
        ("POST", "issues", {"title": "x", "body": "x" * 65537}, 422),
        ("POST", "issues", {"body": "x"}, 422),
        ("POST", "labels", {"name": "x", "description": "x" * 101}, 422),
        ("POST", "labels", {"name": "x", "description": "\N{ROCKET}"}, 422),
        ("POST", "labels", ["x"], 400),
        ("POST", "issues/1/labels", {"labels": []}, 422),
        ("GET", "issues/comments/1/reactions?content=shrug", None, 422),
    ],
)
def test_what_github_does_not_take_is_refused(site, method, path, body, status):
    assert site.author.request(method, path, body).status_code == status


def test_anonymous_callers_only_read_and_unknown_tokens_do_nothing(site, http):
    assert http.get(f"{site.url}/repos/acme/runtime").status_code == 200
    assert (
        http.post(f"{site.url}/repos/acme/runtime/issues", json={"title": "x"}).status_code == 401
    )
    assert site.person("nobody").request("GET", "").status_code == 401


def test_a_request_needs_a_user_agent(site, http):
    assert http.get(f"{site.url}/user", headers=AUTHOR | {"User-Agent": ""}).status_code == 403


def test_only_writers_see_merge_settings(site):
    seen = ["delete_branch_on_merge" in each.get("") for each in (site.author, site.triager)]
    assert seen == [True, False]


def test_a_team_member_comes_with_a_role(site):
    [member] = site.reader.get("/orgs/acme/teams/tactics/members")
    assert (member["login"], member["role"], member["inherited"]) == ("rm", "member", False)


def test_an_app_is_refused_openly_where_a_person_finds_nothing(site):
    people = (site.app(), site.author)
    assert [each.request("PATCH", "", {"name": "x"}).status_code for each in people] == [403, 404]


def test_an_installation_token_is_long_and_cannot_be_narrowed(site):
    signed = site.person(site.install_app())
    path = f"/app/installations/{signed.get('installation')['id']}/access_tokens"
    token = signed.request("POST", path, {"permissions": {}}).json()["token"]
    assert token.startswith("ghs_7_") and token.count(".") == 2
    assert signed.request("POST", path, {"permissions": {"issues": "read"}}).status_code == 422


def test_a_private_repository_is_not_found_by_strangers(site):
    site.box.add_repo("acme/secret", private=True)
    assert site.person("reader", "acme/secret").get("")["private"]
    assert site.person("stranger", "acme/secret").request("GET", "").status_code == 404
    answer = site.graphql('{ repository(owner: "acme", name: "secret") { id } }', "stranger")
    assert answer["errors"][0]["type"] == "NOT_FOUND"


def test_one_account_can_lose_one_repository_and_get_it_back(site):
    query = '{ repository(owner: "acme", name: "runtime") { id } }'
    site.box.add_repo("acme/other")
    site.author.git("fetch")
    site.box.set_access("acme/runtime", "author", False)
    assert site.author.request("GET", "pulls").status_code == 404
    assert site.graphql(query)["errors"][0]["type"] == "NOT_FOUND"
    with pytest.raises(ServicingError, match="Repository not found"):
        site.author.git("fetch")
    assert site.rm.request("GET", "").ok and site.author.request("GET", "/repos/acme/other").ok
    site.box.set_access("acme/runtime", "author", True)
    assert site.author.commit("fix", {"a": "b"}, "Back") == site.author.get("commits/fix")["sha"]


def test_permission_folds_roles_and_needs_push_access(site):
    def permission(login):
        data = site.author.get(f"collaborators/{login}/permission")
        return data["permission"], data["role_name"]

    assert permission("RM") == ("write", "maintain")
    assert permission("triager") == ("read", "triage")
    assert permission("stranger") == ("read", "read")
    assert site.triager.request("GET", "collaborators/rm/permission").status_code == 403
    site.box.add_user("rm", "read")
    assert permission("rm") == ("read", "read")


def test_an_installation_token_lasts_an_hour_and_has_no_user(site):
    app = site.app()
    assert app.request("GET", "/user").status_code == 403
    assert app.request("POST", "issues", {"title": "x"}).json()["user"]["login"] == "servicing[bot]"
    site.clock.advance(minutes=59)
    assert app.request("GET", "").status_code == 200
    site.clock.advance(minutes=1)
    assert app.request("GET", "").status_code == 401


def test_an_app_must_sign_properly(site):
    assert site.person(site.install_app()).get("/app")["slug"] == "servicing"
    other_key = rsa.generate_private_key(65537, 2048)
    for token in (site.sign(other_key), site.sign(lifetime=-1), site.sign(lifetime=900), "author"):
        assert site.person(token).request("GET", "/app").status_code == 401
    assert site.person("servicing[bot]").request("GET", "").status_code == 401


def test_a_renamed_repository_redirects_until_its_name_is_reused(site, http):
    number = site.admin.request("PATCH", "", {"name": "core"}).json()["id"]
    old = f"{site.url}/repos/acme/runtime/issues"
    for method, status in (("GET", 301), ("POST", 307)):
        response = http.request(method, old, headers=AUTHOR, allow_redirects=False)
        assert response.status_code == status
        assert response.headers["Location"] == f"{site.url}/repositories/{number}/issues"
    site.box.add_repo("acme/runtime")
    assert site.author.get("")["id"] != number


def test_an_archived_repository_is_read_only(site):
    site.admin.request("PATCH", "", {"archived": True})
    assert site.author.request("POST", "issues", {"title": "x"}).status_code == 403
    with pytest.raises(ServicingError, match="archived"):
        site.author.commit("main", {"a": "b"}, "Too late")
    site.admin.request("PATCH", "", {"archived": False})
    assert site.open_pr() == 1


def test_enterprise_server_has_its_own_addresses(site, http):
    with site.box.serve(enterprise=True) as url:
        author = Person(url, "author", "acme/runtime", site.workdir)
        author.commit("fix", {"a": "b"}, "More")
        author.mark_ready(author.open_pr("fix", "main", "Fix it", draft=True))
        assert author.get("pulls/1")["url"] == f"{url}/repos/acme/runtime/pulls/1"
        assert url.endswith("/api/v3")
        assert http.get(url.removesuffix("/api/v3") + "/repos/acme/runtime").status_code == 404
    with pytest.raises(requests.ConnectionError):
        author.get("")


@pytest.mark.parametrize(
    ("fault", "status", "happened"),
    [
        ("lose-response", 502, True),
        ("server-error", 500, False),
        ("rate-limit", 403, False),
        ("secondary-rate-limit", 403, False),
        ("unauthorized", 401, False),
        ("forbidden", 403, False),
    ],
)
def test_a_fault_spoils_one_write(site, fault, status, happened):
    site.open_pr()
    site.spoil(fault, COMMENTS, method="POST")
    assert site.author.get(COMMENTS) == []
    assert site.author.request("POST", COMMENTS, {"body": "x"}).status_code == status
    entry = {"login": "author", "method": "POST", "path": COMMENTS, "status": status, "write": True}
    assert site.admin.get("/_sandbox/requests")[-1] == entry
    site.author.comment(1, "y")
    assert len(site.author.get(COMMENTS)) == 1 + happened


def test_a_dropped_write_happens_without_an_answer(site):
    site.open_pr()
    site.spoil("drop", COMMENTS)
    with pytest.raises(requests.ConnectionError):
        site.author.comment(1, "x")
    assert site.admin.get("/_sandbox/requests")[-1]["status"] == 0
    assert len(site.author.get(COMMENTS)) == 1


def test_a_hanging_write_holds_up_neither_others_nor_the_end(site, http):
    site.open_pr()
    site.spoil("hang", COMMENTS, wait=60)
    started = time.monotonic()
    with site.box.serve() as url:
        with pytest.raises(requests.ReadTimeout):
            http.post(url + COMMENTS, json={"body": "x"}, headers=AUTHOR, timeout=0.5)
        assert len(site.author.get(COMMENTS)) == 1
    assert time.monotonic() - started < 30


def test_a_fault_can_match_a_glob_and_wait_its_turn(site):
    site.spoil("server-error", "/repos/*/labels", skip=1, times=2)
    statuses = [site.author.request("GET", "labels").status_code for _ in range(4)]
    assert statuses == [200, 500, 500, 200]
    with pytest.raises(requests.HTTPError, match="422"):
        site.spoil("gremlins", "*")


def test_rate_limits_say_how_long_to_wait(site):
    site.spoil("secondary-rate-limit", "*", wait=30)
    assert site.author.request("GET", "").headers["Retry-After"] == "30"
    site.spoil("rate-limit", "*", wait=30, times=2)
    headers = site.author.request("GET", "").headers
    assert headers["X-RateLimit-Remaining"] == "0"
    assert int(headers["X-RateLimit-Reset"]) == site.clock().timestamp() + 30
    assert site.graphql("{ viewer { login } }")["errors"][0]["type"] == "RATE_LIMITED"


def test_the_page_of_a_pull_request_escapes_what_people_wrote(site, http):
    site.open_pr(title="<b>title", body="<b>body")
    site.author.label(1, "<b>label")
    site.author.comment(1, "<b>comment")
    page = http.get(site.author.get("pulls/1")["html_url"]).text
    assert "<b>" not in page
    assert all(f"&lt;b&gt;{word}" in page for word in ("title", "body", "label", "comment"))
