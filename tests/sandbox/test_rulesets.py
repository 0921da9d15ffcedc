import pytest
from requests import HTTPError

from bot.sandbox.gitstore import GitFailure
from bot.sandbox.people import rule
from tests.sandbox.conftest import requiring

NO_WIP = rule("commit_message_pattern", operator="contains", pattern="test", negate=True)
DEPLOYED = rule("required_deployments", required_deployment_environments=["lab"])


def test_anybody_reads_the_active_rules_of_any_branch(site):
    def types(branch):
        return [each["type"] for each in site.stranger.get(f"rules/branches/{branch}", per_page=1)]

    site.protect(lock_branch=True)
    everywhere = site.admin.add_ruleset("deletion", include="~ALL", exclude="release/*")
    site.admin.add_ruleset("update")
    site.admin.add_ruleset("creation", include="release/**/*")
    site.admin.add_ruleset("required_signatures", include="release/**")
    site.admin.add_ruleset("non_fast_forward", include="~ALL", enforcement="evaluate")
    assert types("main") == ["deletion", "update"]
    assert types("release/9.0") == ["creation", "required_signatures"]
    assert types("release/9.0/x") == ["deletion", "creation"]
    assert site.reader.get("branches/fix")["protected"]
    site.author.tag("v2", "main")
    site.admin.request("DELETE", f"rulesets/{everywhere}")
    assert types("fix") == []


def test_a_ruleset_needs_an_administrator_and_sound_rules(site):
    with pytest.raises(HTTPError, match="404"):
        site.rm.add_ruleset("deletion")
    bad_regex = rule("branch_name_pattern", operator="regex", pattern="(")
    for bad in ("colour", "required_status_checks", rule("deletion", x=1), bad_regex):
        with pytest.raises(HTTPError, match="422"):
            site.admin.add_ruleset(bad)


def test_each_rule_stops_its_push(site):
    update, create = "origin/fix:refs/heads/main", "origin/fix:refs/heads/new"
    for given, refspec, reason in [
        ("creation", create, "creations being restricted"),
        (rule("branch_name_pattern", operator="starts_with", pattern="x"), create, "Branch name"),
        (requiring("ci"), create, '"ci" is expected'),
        ("update", update, "Cannot update"),
        ("pull_request", update, "through a pull request"),
        ("merge_queue", update, "through the merge queue"),
        ("required_signatures", update, "verified signatures"),
        (NO_WIP, update, "Commit message must not contain"),
        ("deletion", ":fix", "Cannot delete"),
        ("non_fast_forward", "+origin/main:refs/heads/fix", "Cannot force-push"),
    ]:
        number = site.admin.add_ruleset(given, include="~ALL")
        with pytest.raises(GitFailure, match=f"(?s)GH013.*remote: - .*{reason}"):
            site.admin.git("push", "origin", refspec)
        site.admin.request("DELETE", f"rulesets/{number}")


def test_a_new_branch_answers_only_for_its_new_commits(site):
    site.admin.add_ruleset("pull_request", "update", NO_WIP, include="new/*")
    site.author.branch("new/a", "fix")
    with pytest.raises(GitFailure, match="Commit message"):
        site.author.commit("new/b", {}, "Another test", start="main")


def test_bypassing_is_by_actor_and_mode(site):
    app = site.app()
    site.open_pr()
    actors = [
        {"actor_type": "Integration", "actor_id": 7},
        {"actor_type": "RepositoryRole", "actor_id": 2, "bypass_mode": "pull_request"},
    ]
    site.admin.add_ruleset("update", "creation", include="~ALL", bypass_actors=actors)
    app.commit("new", {}, "Bypass", start="main")
    with pytest.raises(HTTPError, match=r"422.*Repository rule violations found"):
        site.rm.branch("other", "main")
    with pytest.raises(HTTPError, match=r"405.*Cannot update"):
        site.author.merge(1)
    assert site.merge_state() == "BLOCKED"
    site.rm.merge(1)


@pytest.mark.parametrize(
    ("given", "method", "state", "reason"),
    [
        (DEPLOYED, "squash", "BLOCKED", "lab deployment"),
        (NO_WIP, "squash", "BLOCKED", "Commit message"),
        ("required_signatures", "merge", "BLOCKED", "verified signatures"),
        ("required_linear_history", "merge", "CLEAN", "merge commits"),
        ("merge_queue", "merge", "CLEAN", "through the merge queue"),
        (rule("pull_request", allowed_merge_methods=["merge"]), "squash", "CLEAN", "not allowed"),
    ],
)
def test_each_rule_stops_its_merge(site, given, method, state, reason):
    site.open_pr()
    site.admin.add_ruleset(given)
    assert site.merge_state() == state
    with pytest.raises(HTTPError, match=f"405.*rule violations found.*{reason}"):
        site.admin.merge(1, method)


def test_checks_combine_with_classic_protection(site):
    app = site.app()
    site.open_pr()
    site.author.commit("main", {"b": "1"}, "Move on")
    site.protect(required_status_checks={"strict": False, "contexts": ["old"]})
    site.admin.add_ruleset(requiring("ci", strict=True, integration_id=7))
    assert site.merge_state() == "BEHIND"
    site.author.request("PUT", "pulls/1/update-branch")
    for person, context, result, state in [
        (site.author, "old", "success", "BLOCKED"),
        (site.author, "ci", "success", "BLOCKED"),
        (app, "ci", "success", "CLEAN"),
        (app, "optional", "failure", "UNSTABLE"),
    ]:
        person.set_status(site.tip("fix"), context, result)
        assert site.merge_state() == state
    site.author.merge(1)


@pytest.mark.parametrize("switch", ["dismiss_stale_reviews_on_push", "require_last_push_approval"])
def test_a_push_needs_a_new_approval(site, switch):
    def decision():
        return site.pull("reviewDecision")["reviewDecision"]

    site.open_pr()
    site.admin.add_ruleset(
        rule("pull_request", required_approving_review_count=1, **{switch: True})
    )
    site.admin.review(1)
    assert decision() == "APPROVED"
    site.rm.commit("fix", {"a": "1"}, "More")
    assert decision() == "REVIEW_REQUIRED"
    site.rm.review(1)
    assert (decision() == "APPROVED") == switch.startswith("dismiss")
    site.admin.review(1, "REQUEST_CHANGES")
    assert (decision(), site.merge_state()) == ("CHANGES_REQUESTED", "BLOCKED")


def test_classic_protection_can_require_signatures_and_a_linear_history(site):
    site.open_pr()
    site.protect(required_linear_history=True)
    with pytest.raises(HTTPError, match="merge commits"):
        site.author.merge(1, "merge")
    site.admin.request("POST", "branches/main/protection/required_signatures")
    with pytest.raises(GitFailure, match=r"(?s)GH006.*verified signatures"):
        site.author.commit("main", {}, "Unsigned")
    fields = "refUpdateRule { requiresSignatures requiresLinearHistory }"
    ref = site.ask(f'ref(qualifiedName: "refs/heads/main") {{ {fields} }}')["ref"]
    assert list(ref["refUpdateRule"].values()) == [True, True]
