"""The approval meeting in real Chromium, without JavaScript, through the sandbox's web flow."""

import pytest

from tests.report.signing_in import PRIVATE, add_private_repo, open_desk, submitted
from tests.report.test_browser import AXE, browser, tab  # noqa: F401


@pytest.fixture
def desk(fresh, seed, stack):
    return stack.enter_context(open_desk(fresh, repo=add_private_repo(fresh, seed)))


@pytest.fixture
def sign_in(desk, tab):  # noqa: F811
    def as_person(login, path="approvals", **options):
        page = tab(**{"java_script_enabled": False} | options)
        page.goto(desk.url + path)
        page.get_by_role("link", name="Sign in with GitHub").click()
        page.get_by_label("Account").select_option(login)
        page.get_by_role("button", name="Authorize").click()
        page.wait_for_url(desk.url + path)
        return page

    return as_person


def choose(page, pr, label, reason=""):
    control = page.get_by_role("group", name=f"acme/runtime#{pr} on")
    control.get_by_role("radio", name=label).check()
    control.get_by_label("Reason").fill(reason)
    return control


def outcomes(world, page):
    page.get_by_role("button", name="Post decisions").click()
    page.wait_for_url("**/sent")
    world.run()
    page.locator(".outcome .written").first.wait_for()  # the page reloads by itself
    page.reload()
    return page.locator(".outcome").all_inner_texts()


def test_an_approver_signs_in_and_decides_three_backports(fresh, desk, sign_in):
    (_, a, b), (_, c) = submitted(fresh, "9.0", "8.0"), submitted(fresh, "8.0")
    page = sign_in("rm")
    assert page.locator(".candidate").count() == 2
    choose(page, a, "Approve")
    choose(page, b, "Reject", "9.0 is enough").get_by_label("Reason").press("Enter")
    choose(page, c, "Defer to 2024-03")
    page.get_by_role("link", name="Matrix").click()
    page.go_back()  # the choices are still there
    assert set(outcomes(fresh, page)) == {
        f"#{a}: Approved at {fresh.pull(a)['head']['sha'][:12]}.",
        f"#{b}: Rejected.",
        f"#{c}: Deferred to 2024-03.",
    }
    assert [fresh.gate(pr) for pr in (a, b, c)] == ["success", "failure", "pending"]
    assert fresh.row(c)["release"] == "2024-03"
    page.get_by_role("link", name="Backports").click()
    assert "Hushed plan" in page.inner_text("main")
    page.get_by_role("button", name="Sign out").click()
    assert page.locator("h1").inner_text() == "Sign in"


def test_a_reader_is_refused_and_sees_no_private_repository(fresh, desk, sign_in):
    _, pr = submitted(fresh, "8.0")
    page = sign_in("visitor")
    assert "You are not an approver" in page.inner_text(".notice")
    choose(page, pr, "Approve")
    assert "you are not a servicing approver" in outcomes(fresh, page)[0]
    assert fresh.gate(pr) == "pending"
    for name in ("Overview", "Backports", "Matrix", "Approvals", "Releases", "Waiting for me"):
        page.get_by_role("navigation").get_by_role("link", name=name).click()
        assert not [word for word in (PRIVATE, "Hushed") if word in page.content()], name


@pytest.mark.parametrize("bot_saw_it", [False, True])
def test_a_push_between_seeing_and_approving_is_not_approved(fresh, desk, sign_in, bot_saw_it):
    _, pr = submitted(fresh, "8.0")
    page = sign_in("rm", "mine")
    choose(page, pr, "Approve")
    pushed = fresh.push(pr, {"src/gc.cs": "something else\n"})
    fresh.clock.advance(seconds=5)
    if bot_saw_it:
        fresh.run()
    assert f"its head is now {pushed[:12]}" in outcomes(fresh, page)[0]
    assert fresh.gate(pr) == "pending"
    page.go_back()  # shows the new head, to which the old choice must not pass
    assert pushed[:7] in page.inner_text(".line")
    assert not page.get_by_role("radio", name="Approve").is_checked()


def test_the_forms_fit_a_phone_and_axe_finds_nothing(fresh, desk, sign_in):
    if not AXE.exists():
        pytest.skip("needs axe-core: install npm, then run `make schemas`")
    fix, a, b = submitted(fresh, "8.0", "9.0")
    page = sign_in("rm", java_script_enabled=True, viewport={"width": 320, "height": 640})
    page.add_init_script(path=AXE)

    def check():
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, page.url
        result = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")
        assert [(v["id"], v["nodes"][0]["html"]) for v in result["violations"]] == [], page.url

    for path in ("signed-in", f"fix/acme/runtime/{fix}", "mine", "approvals"):
        page.goto(desk.url + path)
        check()
    choose(page, a, "Approve")
    choose(page, b, "Reject")
    page.get_by_role("button", name="Post decisions").click()
    page.wait_for_url("**/decide")
    check()
    choose(page, b, "Reject", "Too risky")
    assert len(outcomes(fresh, page)) == 2
    check()
