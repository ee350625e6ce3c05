"""The published book, as a browser meets it."""

import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import sync_playwright

from spareparts.files import project_root
from spareparts.study import running
from spareparts.study.store import Store

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")

LOOK = """async () => {
    await window.MathJax?.startup?.promise;
    const all = (selector) => [...document.querySelectorAll(selector)];
    const prose = document.querySelector("article")?.cloneNode(true);
    prose?.querySelectorAll("pre, code").forEach((node) => node.remove());
    return {
        ids: all("[id]").map((node) => node.id),
        links: all("a[href]").map((node) => node.href),
        images: all("img").filter((i) => !i.naturalWidth || !i.alt).map((i) => i.src),
        equations: all(".math").filter((m) => !m.querySelector("mjx-container")).length
            + all("mjx-merror").length,
        prose: prose?.textContent ?? "",
        overflow: document.documentElement.scrollWidth - window.innerWidth,
    };
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "html"
    running.book(project_root(), Store.published(), folder)
    return folder


@pytest.fixture(scope="module")
def browser(site):
    """A phone's page in dark mode, the site's address, and the faults seen so far."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site))
    Thread(target=server.serve_forever, daemon=True).start()
    address, faults = f"http://127.0.0.1:{server.server_port}/", []

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM)
        page = chromium.new_page(viewport={"width": 390, "height": 800}, color_scheme="dark")
        page.route(re.compile(f"^(?!{re.escape(address)})"), refuse)
        page.on("console", lambda m: m.type == "error" and faults.append(f"{m.location}: {m.text}"))
        page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
        yield page, address, faults
        chromium.close()
    server.shutdown()


@pytest.fixture(scope="module")
def pages(site, browser):
    page, address, _ = browser
    found = {}
    for path in sorted([*site.glob("book/**/*.html"), *site.glob("notebooks/*.html")]):
        page.goto(address + (name := path.relative_to(site).as_posix()))
        found[name] = page.evaluate(LOOK)
    return found


def test_no_console_error_and_no_request_to_another_host(pages, browser):
    assert len(pages) > 20
    assert browser[2] == []


def test_no_link_or_image_is_broken(pages, browser, site):
    broken = [image for found in pages.values() for image in found["images"]]
    for link in {link for found in pages.values() for link in found["links"]}:
        if link.startswith(browser[1]):
            name, anchor = unquote(urlsplit(link).path[1:]), unquote(urlsplit(link).fragment)
            if not (site / name).is_file() or (anchor and anchor not in pages[name]["ids"]):
                broken.append(link)
    assert broken == []


def test_every_equation_and_value_is_rendered(pages):
    assert [name for name, found in pages.items() if found["equations"]] == []
    raw = re.compile(r"\{(glue|cite|numref)|\$\$|\\[(\[]|<Figure size|\bnan\b")
    assert [(name, hit[0]) for name, f in pages.items() if (hit := raw.search(f["prose"]))] == []


def test_no_page_is_wider_than_a_phone(pages):
    assert [name for name, found in pages.items() if found["overflow"] > 0] == []


def test_search_finds_a_chapter(browser):
    page, address, _ = browser
    page.goto(f"{address}search.html?q=whitening")
    link = page.locator("#search-results a[href*='notebooks/groupreduce']").first
    assert "GroupReduce" in link.inner_text()
