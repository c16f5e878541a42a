"""The pages in a real browser: no error, no request to another site, nothing off the screen."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@contextmanager
def watched(browser, own, width=1200):
    page, errors, requests = browser.new_page(viewport={"width": width, "height": 800}), [], []

    def admit(route):
        requests.append(url := route.request.url)
        route.continue_() if url.startswith(own) else route.abort()

    page.route("**/*", admit)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)
    yield page, requests
    page.close()
    assert errors == []
    assert [url for url in requests if not url.startswith(own)] == []


@pytest.mark.parametrize("width", [320, 820, 1200])
def test_a_saved_readout_stands_alone_at_any_width(browser, client, targeted, tmp_path, width):
    saved = tmp_path / "readout.html"
    saved.write_bytes(client.get(targeted, params={"format": "html"}).content)
    with watched(browser, saved.as_uri(), width) as (page, requests):
        page.goto(saved.as_uri())
        expect(page.locator("h1")).to_have_text(client.read(targeted)["headline"])
        expect(page.locator("h1")).to_be_in_viewport()
        assert page.locator("h2").all_inner_texts() == [
            "Health", "Average effects", "Who responds", "Targeting", "Robustness",
            "Reproducing this",
        ]  # fmt: skip
        expect(page.get_by_role("img")).to_have_count(3)
        page.get_by_text("GrowthBook").click()
        page.locator("details[open] pre").first.click()
        assert page.evaluate("getSelection().toString()").startswith("CASE")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert len(requests) <= 1


def test_the_index_leads_to_a_readout(browser, service, targeted):
    with watched(browser, f"{service.url}/") as (page, _):
        page.goto(f"{service.url}/?after=target")
        page.locator(f'a[href="{targeted}"]').click()
        expect(page.locator("h1")).to_contain_text("Give “new” only where")


def test_the_api_documentation(browser, service):
    with watched(browser, f"{service.url}/") as (page, _):
        page.goto(f"{service.url}/docs")
        page.locator('[data-path="/v1/readouts"]').click()
        expect(page.get_by_text("A spec as JSON")).to_be_visible(timeout=30_000)
