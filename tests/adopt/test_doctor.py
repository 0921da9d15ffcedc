import socket
from dataclasses import replace

import pytest
from aiosmtpd.controller import Controller

from bot.adopt.permissions import PERMISSIONS, Access, judge
from bot.config.schema import Repo
from bot.github.probe import Grants
from tests.adopt.conftest import WORKFLOW
from tests.report.signing_in import set_up
from tests.world import REPO, STAGING_8, as_app


@pytest.fixture
def doctor(fresh, cli):
    for version in ("8.0", "9.0"):
        fresh.author.tag(f"v{version}.0", f"release/{version}")

    def run(**environ):
        before = fresh.author.get("branches")
        done = cli("doctor", "--config", fresh.config_file, **(fresh.environ | environ))
        assert fresh.writes() == []
        assert fresh.author.get("branches") == before
        assert done.status == int(bool(done.lines("FAULT"))), done.text
        return done

    return run


def says(done, level, *fragments):
    """There is a line at this level for each fragment, in order, and no other."""
    lines = done.lines(level)
    assert len(lines) == len(fragments), done.text
    for line, fragment in zip(lines, fragments, strict=True):
        assert fragment in line


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_a_sound_installation_passes(fresh, doctor):
    as_app(fresh)
    fresh.box.add_team("acme/tactics", ["rm"])
    fresh.configure('approvers = ["rm", "@acme/tactics"]')
    for name in fresh.config.labels.decisions.values():
        assert fresh.admin.request("POST", "labels", {"name": name.lower()}).ok
    rule = dict.fromkeys(("enforce_admins", "required_pull_request_reviews", "restrictions"))
    rule["required_status_checks"] = {"strict": False, "contexts": ["servicing/approval"]}
    assert fresh.admin.request("PUT", f"branches/{STAGING_8}/protection", rule).ok
    done = doctor()
    says(done, "FAULT")
    says(done, "warning")
    says(done, "unchecked", "release/9.0-staging does not require servicing/approval")
    assert done.text.count("ok        Permission") == len(PERMISSIONS)
    assert "Line 8.0 next closes on" in done.text


def test_a_tokens_write_permissions_are_said_to_be_unchecked(fresh, doctor):
    fresh.configure("approval = false")
    done = doctor()
    names = ("Pull requests", "Issues", "Workflows")
    says(done, "unchecked", *(f"{n} (write) cannot be checked without writing" for n in names))
    assert "ok        Permission: Contents (write)" in done.text


def test_each_missing_permission_is_named(fresh, doctor):
    fresh.fault("GET", "commits/main/check-runs", "forbidden")
    done = doctor(GITHUB_TOKEN="visitor")
    says(done, "FAULT", "the write role", "Contents (write) is missing", "Checks (read) is missing")


def test_an_app_without_the_workflow_permission_is_warned(fresh, doctor):
    as_app(fresh, workflows=False)
    fresh.configure("approval = false")
    says(doctor(), "warning", "cannot be pushed. Add it under the App's")


ALL = Access("bot", False, Grants(), set(), True, None)


@pytest.mark.parametrize(
    ("mode", "changes", "expected"),
    [
        ("active", {"grants": Grants(scopes=frozenset({"public_repo", "workflow"}))}, {}),
        ("active", {"grants": Grants(scopes=frozenset({"repo"}))}, {"workflows": "warning"}),
        (
            "active",
            {"grants": Grants(scopes=frozenset({"workflow"}))},
            dict.fromkeys(("contents", "pull_requests", "issues", "statuses"), "fault"),
        ),
        ("active", {"grants": Grants(PERMISSIONS | {"issues": "read"})}, {"issues": "fault"}),
        ("observe", {"grants": Grants(PERMISSIONS | {"issues": "read"})}, {"issues": "warning"}),
        ("observe", {"grants": Grants(PERMISSIONS | {"checks": "none"})}, {"checks": "fault"}),
    ],
)
def test_scopes_and_an_apps_permissions_are_judged(mode, changes, expected):
    found = judge(Repo(name=REPO, mode=mode), replace(ALL, **changes))
    assert {f.values["name"]: f.level for f in found if f.level != "ok"} == expected


def test_the_actions_token_is_warned_about(fresh, doctor):
    fresh.fault("GET", "/user", "forbidden", times=2)
    says(doctor(), "FAULT", "set github.login")
    fresh.configure("approval = false", github='login = "github-actions[bot]"')
    says(doctor(), "warning", "CI does not start by itself", "The Actions token cannot have it")


def test_bad_credentials_are_explained_and_not_shown(fresh, doctor):
    done = doctor(GITHUB_TOKEN="s3cret")
    says(done, "FAULT", "Check GITHUB_TOKEN")
    assert "s3cret" not in done.text
    fresh.configure(github='login = "dev"')
    says(doctor(), "FAULT", "Remove `github.login`")


def test_one_run_finds_every_fault_in_the_repositories(fresh, doctor):
    fresh.box.add_team("acme/empty", [])
    fresh.author.commit("main", {".github/workflows/backport.yml": WORKFLOW}, "Add a workflow")
    for name in ("Servicing-consider", "Servicing-approved", "Servicing-rejected"):
        fresh.admin.request("POST", "labels", {"name": name})
    fresh.configure(
        'approvers = ["nobody", "@acme/typo", "@acme/empty"]\n'
        'pr_body = "%target_brunch%\\n## Risk"\nsections = ["Risk", "Testing"]\n'
        '[[repos.lines]]\nversion = "7.0"\nbranch = "release/7.0"\n'
        '[[repos]]\nname = "acme/gone"'
    )
    done = doctor()
    says(done, "FAULT", "no branch release/7.0", "no account nobody", "acme/typo", "acme/gone does")
    says(
        done,
        "warning",
        f"gh label create Servicing-more-info --repo {REPO}",
        "acme/empty has no members",
        "backport.yml also answers /backport",
        "%target_brunch%",
        "no heading for Testing,",
    )


def test_a_repositorys_own_settings_are_checked_too(fresh, doctor):
    files = {
        ".github/servicing.toml": '[[lines]]\nversion = "7.0"\nbranch = "release/7.0"\n',
        ".github/servicing/pr_title.txt": "{{ fix.titel }}",
    }
    fresh.author.commit("main", files, "Keep settings here")
    says(doctor(), "FAULT", "no branch release/7.0", "titel")
    fresh.author.commit("main", {".github/servicing.toml": "[[lines"}, "Break them")
    says(doctor(), "FAULT", "not valid TOML", "no branch release/7.0", "titel")


def test_a_renamed_and_archived_repository(fresh, doctor):
    fresh.configure("approval = false")
    assert fresh.admin.request("PATCH", "", {"name": "engine", "archived": True}).ok
    done = doctor()
    says(done, "warning", "now called acme/engine")
    says(done, "FAULT", "It is archived", "read-only")


def test_faults_of_the_machine_and_the_templates(fresh, doctor, monkeypatch):
    own = fresh.dir / "wording"
    own.mkdir()
    (own / "help.md").write_text("fine\n{% if %}")
    (own / "pr_title.txt").write_text("{{ fix.titel }}")
    (own / "pr-body.md").write_text("")
    (own / "stuck.md").write_text("é", encoding="utf-16")
    top = 'templates = "wording"\ndatabase = "nonsense"\n[serve]\nhost = "0.0.0.0"'
    fresh.configure("approval = false", top=top)
    monkeypatch.setattr("bot.adopt.doctor.OLDEST_GIT", (99, 0))
    done = doctor()
    says(
        done,
        "FAULT",
        "Install git",
        "write a URL",
        "SERVICING_PAGE_PASSWORD",
        "help.md, line 2",
        "stuck.md cannot be read",
        "titel",
    )
    says(done, "warning", "perhaps to pr_body.md")


def test_destinations_are_checked_and_get_nothing(fresh, doctor):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(envelope)
            return "250 OK"

    issue = fresh.author.request("POST", "issues", {"title": "Digest"}).json()["number"]
    tables = (f'issue = "{REPO}#{issue}"', 'email = "rm@example.com"', 'apprise = "CHAT"')
    top = '[digest]\nsender = "bot@example.com"\n' + "".join(
        f"[[digest.to]]\n{t}\n" for t in tables
    )
    fresh.configure("approval = false", top=top)
    inbox = Inbox()
    server = Controller(inbox, hostname="127.0.0.1", port=free_port())
    server.start()
    environ = {"SMTP_URL": f"smtp://127.0.0.1:{server.port}"}
    try:
        done = doctor(**environ, CHAT=f"{fresh.url.replace('http', 'json')}/s3cret")
        refused = doctor(
            SMTP_URL=f"smtp+starttls://me:s3cret@127.0.0.1:{server.port}", CHAT="s3cret"
        )
    finally:
        server.stop()
    says(done, "FAULT")
    assert "Only sending shows whether it works" in done.text
    says(refused, "FAULT", "cannot use the mail server", "CHAT does not hold")
    assert "s3cret" not in done.text + refused.text
    assert inbox == []
    assert not [request for request in fresh.requests() if "s3cret" in request["path"]]

    fresh.configure(top=f'[[digest.to]]\nissue = "{REPO}#99"\nrepos = "acme/other"')
    says(doctor(), "FAULT", "acme/other is not a configured repository", "issues/99")


def test_the_sign_in_settings_are_tried_on_github(fresh, doctor):
    client = set_up(fresh, "https://servicing.example.com/")
    done = doctor(**client)
    says(done, "FAULT")
    assert "accepts the client id and secret" in done.text
    assert "https://servicing.example.com/signed-in" in done.lines("unchecked")[0]
    says(doctor(**client | {"GITHUB_APP_CLIENT_ID": "7"}), "FAULT", "not the App's id")
    says(doctor(GITHUB_APP_CLIENT_ID="7"), "FAULT", "needs both")
    fresh.configure(top='[serve]\nurl = "https://other.example.com"')
    says(doctor(**client), "FAULT", "is not a callback URL")
