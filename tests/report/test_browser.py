"""The page in real Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from bot.base.containment import Failure
from bot.model.backport import Link, Moment
from bot.model.change import Difference
from bot.report.board import load_board
from bot.report.wording import ReportWording
from bot.serve.web.pages import write_overview
from tests.report.conftest import served
from tests.report.sample import APPROVAL, HOSTILE, NOW, RUNTIME, SDK, Sample, todo

AXE = Path(__file__).parents[2] / ".tools/node_modules/axe-core/axe.min.js"
VIEWS = (
    "", "backports", "matrix", "approvals", "releases", "releases/2024-02", "fix/acme/runtime/4188",
    "fix/acme/runtime/4400", "backports?state=<b>",
)  # fmt: skip


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium on the PATH: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser, stack):
    return lambda **options: stack.enter_context(browser.new_context(**options)).new_page()


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """The month, with hostile text wherever people can write."""
    sample = Sample(tmp_path_factory.mktemp("hostile")).month()
    sample.add(
        4500,
        HOSTILE,
        release_blocker=True,
        blockers=(todo("author", f"`<img src=x>` {HOSTILE}"), APPROVAL),
        answers={"Risk": HOSTILE},
        differences=(Difference(HOSTILE, "extra", (), (HOSTILE,)),),
        companions=(Link(SDK, 1, "open", "https://github.example/1", HOSTILE),),
        warnings=(HOSTILE,),
        tracker_ids=(HOSTILE,),
    )
    sample.add(4501, HOSTILE, "shipped", "7.0", fix=4400, tag=HOSTILE, release_note=HOSTILE)
    sample.gap(4400, HOSTILE, version="6.0", line="release/6.0", because=HOSTILE)
    moment = Moment(4500, "release/8.0", "rejected", NOW, "rm", HOSTILE)
    sample.store.save(sample.states[RUNTIME], {}, moments=[moment])
    sample.refresh([Failure(HOSTILE, 1, HOSTILE)], only=SDK)
    with sample.store, served(sample) as site:
        yield site


def test_a_release_manager_gets_around_without_javascript(tab, month):
    page = tab(java_script_enabled=False)
    page.goto(month.url)
    page.locator(".people").get_by_role("link", name="debug-dev").click()
    assert page.locator(".rows > li").count() == 1
    page.get_by_role("link", name="Fix line numbers").click()
    assert page.locator(".timeline li").count() == 8
    page.get_by_role("link", name="2024-02").first.click()
    assert page.locator("h1").inner_text() == "Release 2024-02"

    page.get_by_role("link", name="Matrix").click()
    page.get_by_label("Search").fill("dns")
    page.get_by_label("Line").select_option("7.0")
    page.get_by_role("button", name="Filter").click()
    assert "q=dns&repo=&line=7.0" in page.url
    assert page.locator("tbody tr").count() == 1
    assert page.get_by_label("Search").input_value() == "dns"
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 2
    page.get_by_role("link", name="Overview").click()  # the line stays chosen
    assert "1 at risk" in page.locator(".leading h2").inner_text()


@pytest.mark.parametrize("view", ["", "backports", "matrix", "releases/2024-02"])
def test_on_a_phone_the_results_and_the_filter_are_on_screen(tab, month, view):
    page = tab(viewport={"width": 360, "height": 640}, java_script_enabled=False)
    page.goto(month.url + view)
    if not view:
        page.get_by_text("Search and filter").click()
    page.get_by_label("Search", exact=True).fill("dns")
    page.locator("[name=line]").select_option("7.0")
    with page.expect_navigation():
        page.get_by_role("button", name="Filter").click()
    for shown in (page.locator(".title").first, page.get_by_label("Active filters")):
        box = shown.bounding_box()
        assert 0 <= box["y"] < box["y"] + box["height"] <= 640
    assert "Retry DNS" in page.locator(".title").first.inner_text()
    page.get_by_role("link", name="Remove Search: dns").click()
    assert page.url == f"{month.url}{view}?line=7.0"


def test_after_back_the_controls_agree_with_the_list(tab, month):
    page = tab()
    page.goto(month.url + "backports?line=7.0")
    listed = page.locator(".title").all_inner_texts()
    page.locator("[name=line]").select_option("8.0")
    page.locator("[name=q]").fill("never applied")
    page.locator(".title").first.click()
    page.wait_for_url("**/fix/**")
    page.go_back()
    assert [page.locator(f"[name={name}]").input_value() for name in ("line", "q")] == ["7.0", ""]
    assert page.locator(".title").all_inner_texts() == listed


def test_a_click_selects_a_lines_notes(tab, month):
    page = tab()
    page.goto(month.url + "releases/2024-02")
    page.locator(".notes").last.click()
    selected = page.evaluate("getSelection().toString()")
    assert selected.strip() == page.locator(".notes").last.text_content().strip() != ""


def test_the_keyboard_is_enough(tab, month):
    page = tab()
    page.goto(month.url + "backports")
    for key in ("Tab", "Enter", "Tab"):  # the skip link, then the search box
        page.keyboard.press(key)
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.keyboard.type("#871")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.locator(".title").all_inner_texts() == ["Restore with a relative feed path"]


def test_hostile_text_stays_text_and_fits_a_phone(tab, hostile):
    page, loaded, complaints = tab(viewport={"width": 320, "height": 640}), [], []
    page.on("request", lambda request: loaded.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    for view in VIEWS:
        page.goto(hostile.url + view)
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        live = "script, main img, [href*='evil']:not(.written a)"  # an answer may link to the web
        assert page.locator(live).count() == 0, view
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, view
        assert ("<b>" if "?" in view else "<script>alert(1)") in page.inner_text("main")
    assert all(url.startswith(hostile.url) for url in loaded)
    assert [text for text in complaints if "status of 400" not in text] == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_axe_finds_nothing(tab, hostile, scheme, width):
    if not AXE.exists():
        pytest.skip("needs axe-core: install npm, then run `make schemas`")
    page = tab(color_scheme=scheme, viewport={"width": width, "height": 800})
    page.add_init_script(path=AXE)
    found = []
    for view in VIEWS:
        page.goto(hostile.url + view)
        result = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")
        assert result["passes"]
        found += [(view, v["id"], v["nodes"][0]["html"]) for v in result["violations"]]
    assert found == []


def test_the_static_overview_opens_from_a_folder(tab, sample, tmp_path):
    sample.fill(60)
    board = load_board(sample.store, sample.config, NOW)
    write_overview(ReportWording(sample.config), board, tmp_path / "site")
    page = tab()
    page.goto((tmp_path / "site/index.html").as_uri())
    assert page.locator(".rows > li").count() == 36  # all that are unfinished
    assert page.evaluate("getComputedStyle(document.querySelector('.tally')).display") == "grid"
    targets = page.locator("main a").evaluate_all("links => links.map(link => link.href)")
    assert all(target.startswith("https://github.example/") for target in targets)
    assert "Refreshed Fri 12 Jan, 09:29 PST" in page.inner_text("header")
