"""The published book, as a browser meets it."""

import json
import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from spareparts import __version__
from spareparts.files import project_root
from spareparts.report.citing import RELEASED
from spareparts.study import running
from spareparts.study.site import readme
from spareparts.study.site.addresses import BASE_URL
from spareparts.study.store import Store

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")

ADDRESS = f"https://example.org/book/v{__version__}/"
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
        scripts: all("script[src]").map((node) => node.src).join(),
        hidden: all(".exhibit table").filter((table) => {
            table.parentElement.scrollLeft = table.scrollWidth;
            const kept = table.querySelectorAll(".caption-text, td:first-child > p");
            const boxes = [...kept].map((node) => node.getBoundingClientRect());
            return boxes.some((box) => box.left < 0 || box.right > window.innerWidth);
        }).map((table) => table.id),
    };
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "html"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(BASE_URL, ADDRESS)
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
    raw = re.compile(
        r"\{(glue|cite|numref|cell|tally|interval)|\de\+\d|\$\$|\\[(\[]|<Figure size|\bnan\b"
        r"|\{[A-Z_]+\}"
    )
    assert [(name, hit[0]) for name, f in pages.items() if (hit := raw.search(f["prose"]))] == []


def test_no_page_is_wider_than_a_phone(pages):
    assert [name for name, found in pages.items() if found["overflow"] > 0] == []


def test_captions_and_the_names_of_rows_stay_in_view(pages):
    assert [table for found in pages.values() for table in found["hidden"]] == []


def test_a_repeated_subject_is_a_heading_and_the_next_column_names_the_rows(browser, site):
    page, address, _ = browser
    page.goto(f"{address}notebooks/together.html")
    table, data = (
        page.locator("#together-students"),
        pd.read_csv(site / "tables/together-students.csv"),
    )
    assert table.locator("tr.group p").all_inner_texts() == list(data["subject"].unique())
    names = table.locator("tr:not(.group) > td:first-child > p").all_inner_texts()
    assert names == list(data["form"])


def test_a_figure_opens_large(browser):
    page, address, _ = browser
    page.goto(f"{address}book/index.html")
    page.locator(".exhibit img").first.click()
    assert page.locator("dialog img").bounding_box()["width"] > 700
    page.get_by_role("button", name="Close", exact=True).click()
    page.locator("dialog img").wait_for(state="detached")


def test_a_curve_is_explored_with_a_script_that_is_loaded_on_request(pages, browser, site):
    page, address, faults = browser
    assert not any("plotly" in found["scripts"] for found in pages.values())
    assert "explore.js" not in pages["notebooks/speed.html"]["scripts"]
    page.goto(f"{address}notebooks/heads.html")
    exhibit = page.locator(".exhibit:has(#heads-pruning-curve)")
    exhibit.get_by_role("button", name="Explore").click()
    data = pd.read_csv(site / "figures/heads-pruning-curve.csv")
    rows = data[data["subject"] == data["subject"].iloc[-1]]
    exhibit.get_by_label("Subject").select_option(rows["subject"].iloc[0])
    for other in rows["curve"].unique()[1:]:
        exhibit.get_by_label(other, exact=True).uncheck()
    points = exhibit.locator(".scatterlayer .point")
    assert points.count() == (rows["curve"] == rows["curve"].iloc[0]).sum()
    points.nth(5).hover(force=True)
    said = exhibit.locator(".hovertext").text_content().replace("−", "-").rpartition(":")[2]
    wanted = rows.iloc[5][[f"change in score{end}" for end in ("", " low", " high")]]
    assert list(map(float, re.findall(r"-?[\d.]+", said))) == pytest.approx(list(wanted), rel=2e-3)
    exhibit.get_by_role("button", name="Back to the figure").click()
    assert exhibit.locator("img").is_visible()
    assert faults == []


@pytest.mark.parametrize(
    ("chapter", "id", "subject", "rows"),
    [
        ("baselines", "baselines-learning-curves", "Multi30k v2, seed 2", "seed == 2"),
        ("layerwise", "layerwise-budgets", "Multi30k v2", "seed == 1"),  # a mean for each budget
        ("together", "together-students-speed", "Multi30k v2", "BLEU > 0"),
    ],
)
def test_the_explorer_draws_every_point_of_the_subject(browser, site, chapter, id, subject, rows):
    page, address, faults = browser
    page.goto(f"{address}notebooks/{chapter}.html")
    exhibit = page.locator(f".exhibit:has(#{id})")
    exhibit.get_by_role("button", name="Explore").click()
    exhibit.get_by_label("Subject").select_option(subject)
    data = pd.read_csv(site / f"figures/{id}.csv").query(f"subject == 'Multi30k v2' and {rows}")
    assert exhibit.locator(".scatterlayer .point").count() == len(data) > 1
    assert faults == []


@pytest.mark.parametrize("word", ["whitening", "quantization", "quantisation"])
def test_search_finds_a_chapter_in_either_spelling(browser, word):
    page, address, _ = browser
    page.goto(f"{address}search.html?q={word}")
    link = page.locator("#search-results a[href*='notebooks/groupreduce']").first
    assert "GroupReduce" in link.inner_text()


def test_the_papers_are_linked(pages):
    papers = {f"https://arxiv.org/abs/{id}" for id in ("1905.10650", "1806.06950")}
    assert papers <= set(pages["book/bibliography.html"]["links"])
    assert papers <= set(pages["book/index.html"]["links"])


def exhibits(site):
    return [json.loads(path.read_bytes()) for path in sorted(site.glob("[ft]*/*.json"))]


def test_every_exhibit_is_cited_by_a_permalink_that_leads_to_it(pages, site):
    for each in exhibits(site):
        name, _, anchor = each["url"].removeprefix(ADDRESS).partition("#")
        assert each["permanent"] and anchor in pages[name]["ids"]
        assert each["url"] in pages[name]["links"]
        assert each["url"] in (site / f"{each['kind']}s/{each['id']}.bib").read_text("utf-8")
    citation = (site / "CITATION.cff").read_text("utf-8")
    assert ADDRESS in citation and f"version: {__version__}" in citation and RELEASED in citation


def test_another_training_seed_is_said_to_need_training(site):
    seeds = {e["id"]: {o["parameter"]: o for o in e["other_seeds"]} for e in exhibits(site)}
    for id in ("baselines-scores", "heads-pruning-curve", "groupreduce-curves", "layerwise-scores"):
        other = seeds[id]["train_seeds"]
        assert other["trainings"] and other["core_seconds"] > 600
        assert "-p train_seeds" in other["command"] and f"--only {id}" in other["command"]
    assert "sample_seed" in seeds["heads-pruning-curve"]


def test_a_figures_data_tells_scores_from_changes(site):
    for path in site.glob("[ft]*/*.csv"):
        data = pd.read_csv(path)
        scores = data.select_dtypes("number").filter(
            regex=r"(?i)^(bleu|score|accuracy|perplexity|recall)( low| high)?$"
        )
        assert not (scores < 0).any(axis=None), path.name
        if path.parent.name == "figures" and "change" in data:
            assert {"metric", "unit of change"} & set(data), path.name


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_every_table_compiles(site, compile_tables):
    assert "pdflatex" in compile_tables(p.read_text("utf-8") for p in site.glob("tables/*.tex"))


def test_a_downloaded_notebook_has_no_markup_that_jupyter_would_show_raw(site):
    raw = re.compile(r"\{[\w:]+\}`|^```\{|^\(.*\)=$|\]\([^h#]|not part of this run", re.MULTILINE)
    for path in site.glob("_sources/notebooks/*.ipynb"):
        cells = nbformat.read(path, as_version=4).cells
        prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        assert raw.findall(prose) == [], path.name


def test_the_front_page_counts_the_verdicts(pages, site):
    claims = json.loads((site / "claims.json").read_bytes())
    for letter in "HGL":
        verdicts = [claim["verdict"] for claim in claims if claim["id"][0] == letter]
        counted = f"Of {len(verdicts)} claims: {verdicts.count('supported')} supported"
        assert counted in pages["book/index.html"]["prose"]


def test_the_front_pages_findings_and_figure_fit_one_screen(browser):
    phone, address, _ = browser
    laptop = phone.context.browser.new_page(viewport={"width": 1280, "height": 860})
    laptop.goto(f"{address}book/index.html")
    figure = laptop.locator(".front img").bounding_box()
    assert figure["height"] > 250 and figure["y"] + figure["height"] < 860


def test_the_readme_has_todays_findings(site):
    assert readme.stale(project_root(), site) == [], "Run: spareparts book --readme"
