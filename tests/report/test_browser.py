"""The report and the UI's link, in Chromium."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.browser
TINY = ["data=smoke", "data.train=120", "data.test=8", "data.triple=2", "data.image_rings=5"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
BROKEN = """
class Broken:
    def fit(self, X, Y):
        raise RuntimeError("no <b>luck</b> ![](http://127.0.0.1:9/from-the-message.png)")

    predict = fit
"""
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    """Any request that would leave loopback is stopped, and fails the test. So does one that the page forbade."""
    outside = []

    def check(route):
        address = urlsplit(route.request.url)
        if address.scheme == "file" or (
            address.hostname == "127.0.0.1" and "from-the-message" not in address.path
        ):
            route.continue_()
        else:
            outside.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        context = browser.new_context(viewport={"width": 1366, "height": 768})
        context.route("**/*", check)
        opened = context.new_page()
        opened.on(
            "console",
            lambda message: "Content Security Policy" in message.text and outside.append(message.text),
        )
        opened.on("websocket", lambda socket: outside.append(socket.url))
        yield opened
        browser.close()
    assert not outside


def test_the_report_opens_with_the_answer_and_fits_the_page(eitrbf, page, kit4_folder):
    eitrbf("run", *TINY, "model=rbf,noser", "seed=0,1")
    eitrbf("run", "data=kit4", f"data.path={kit4_folder}", *TINY[1::3], "model=mean,noser", "report=out")
    page.goto(Path("out/report.html").absolute().as_uri())
    page.reload()
    expect(page.get_by_text("ranks first of 2 methods")).to_have_count(2)
    expect(page.get_by_text("ranks first of 2 methods").last).to_be_in_viewport()
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate(
        "[...document.querySelectorAll('html, .scroll')].every(e => e.scrollWidth <= e.clientWidth + 1)"
    )
    assert page.evaluate(
        "document.images.length > 2 && [...document.images].every(each => each.naturalWidth > 0)"
    )


def test_the_uis_link_keeps_its_view_and_a_failed_run_says_why(eitrbf, page):
    Path("mine/model").mkdir(parents=True)
    Path("mine/broken_in_the_browser.py").write_text(BROKEN)
    Path("mine/model/broken.yaml").write_text("_target_: broken_in_the_browser.Broken")
    eitrbf("run", *TINY, "--config-dir", "mine", "model=rbf,broken", code=1)
    eitrbf("run", *TINY, "experiment=cross_noise", "reg=enet", "width=variable", "lam=0.1")
    server = eitrbf.start("ui", "--port", "0")
    try:
        page.goto(next(line.strip() for line in server.stdout if "http://" in line))
        long_name = page.get_by_role("link", name="rbf-enet")

        def expect_the_view():
            for column in ("metrics.`test/mse`", "params.`reg`", "params.`k`", "params.`lam`"):
                expect(page.locator(f'.ag-header-cell[col-id="{column}"]')).to_be_in_viewport(ratio=1)
            expect(
                page.get_by_role("gridcell").filter(has_text="Group").filter(has_text="0.04,0.06]").first
            ).to_be_visible()
            assert long_name.evaluate(
                "e => [e, ...e.children].every(each => each.scrollWidth <= each.clientWidth + 1)"
            )
            expect(page.get_by_text("Assistant").locator("visible=true")).to_have_count(0)

        expect_the_view()
        page.reload()
        expect_the_view()
        page.get_by_role("link", name="broken").click()
        expect(page.get_by_text("RuntimeError: no <b>luck</b>")).to_be_in_viewport()
        page.go_back()
        expect_the_view()
        long_name.click()
        expect(page.locator("pre").filter(has_text="mse_var")).to_contain_text("6%")
        page.go_back()

        page.get_by_test_id("saved-views-trigger").click()
        page.get_by_text("experiment=cross_noise").click()
        expect(page.get_by_text("1 matching run")).to_be_visible()
        page.goto(f"{page.url}&compareRunsMode=CHART")
        page.reload()
        expect(page.get_by_text("Error against noise")).to_be_visible()
    finally:
        server.terminate()
        printed = server.communicate(timeout=30)[0]
    assert "Traceback" not in printed
