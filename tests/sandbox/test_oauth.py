"""An App's web flow, and what its tokens may do as a person."""

from urllib.parse import parse_qsl

import pytest
import requests

from tests.sandbox.conftest import CALLBACK

# The example in RFC 7636.
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
PKCE = {
    "code_challenge": "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM",
    "code_challenge_method": "S256",
}


@pytest.fixture(autouse=True)
def installed(site):
    site.install_app()


def test_a_code_is_good_once_with_its_verifier_for_ten_minutes(site):
    def exchange(told, **changes):
        return site.exchange(**told | {"code_verifier": VERIFIER} | changes).get("error")

    told = site.authorize("rm", state="a b", redirect_uri=CALLBACK, **PKCE)
    assert told["state"] == "a b"
    assert exchange(told, client_secret="other") == "incorrect_client_credentials"
    assert exchange(told, redirect_uri=CALLBACK + "/x") == "redirect_uri_mismatch"
    assert exchange(told) is None
    assert exchange(told) == "bad_verification_code"
    assert exchange(site.authorize("rm", **PKCE), code_verifier="x") == "bad_verification_code"
    late = site.authorize("rm", **PKCE)
    site.clock.advance(minutes=10)
    assert exchange(late) == "bad_verification_code"


def test_only_a_registered_callback_and_s256_are_taken(site):
    own = {"client_id": site.authorize("rm")["client_id"]}
    for query, status in [
        (own | PKCE, 200),
        ({"client_id": "other"}, 404),
        (own | {"redirect_uri": CALLBACK + "?a=1"}, 400),
        (own | PKCE | {"code_challenge_method": "plain"}, 400),
    ]:
        assert requests.get(f"{site.url}/login/oauth/authorize", query).status_code == status


def test_the_answer_is_a_form_unless_json_is_asked_for(site):
    fields = site.authorize("rm") | {"client_secret": "secret"}
    answer = requests.post(f"{site.url}/login/oauth/access_token", fields)
    assert dict(parse_qsl(answer.text))["token_type"] == "bearer"


def test_a_token_lasts_eight_hours_and_is_refreshed_once(site):
    def status(grant):
        return site.person(grant["access_token"]).request("GET", "/user").status_code

    told = site.authorize("rm")
    first = site.exchange(**told)
    renewal = {"grant_type": "refresh_token", "refresh_token": first["refresh_token"]}
    second = site.exchange(client_id=told["client_id"], **renewal)
    assert (status(first), status(second)) == (401, 200)
    assert site.exchange(client_id=told["client_id"], **renewal)["error"] == "bad_refresh_token"
    site.clock.advance(seconds=second["expires_in"])
    assert (second["expires_in"], status(second)) == (28_800, 401)


def test_a_token_acts_as_the_person_where_both_have_access(site):
    for name in ("acme/not-mine", "acme/not-installed"):
        site.box.add_repo(name, private=True)
    site.box.set_access("acme/not-mine", "admin", False)
    site.box.set_access("acme/not-installed", "servicing[bot]", False)
    admin = site.signed_in("admin")
    (installation,) = admin.get("/user/installations")["installations"]
    (repo,) = admin.get(f"/user/installations/{installation['id']}/repositories")["repositories"]
    assert repo["permissions"]["admin"]
    assert admin.request("GET", "/repos/acme/not-installed").status_code == 404
    assert admin.request("PATCH", "", {"private": True}).status_code == 403
    assert site.admin.request("GET", "/user/installations").status_code == 403

    number = admin.request("POST", "issues", {"title": "A fault"}).json()["number"]
    comment = admin.request("POST", f"issues/{number}/comments", {"body": "Yes"}).json()
    assert comment["user"]["login"] == "admin"
    assert comment["performed_via_github_app"]["slug"] == "servicing"
