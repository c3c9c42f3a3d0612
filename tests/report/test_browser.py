"""report.html in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.fitting import BRIEF, native_run, traits_of
from tests.report.conftest import HOSTILE
from tests.simulation import simulate

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking"
FLAGS += " disable-component-update disable-sync"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")) or not (driver := shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def show(browser, run, folder, width=1100):
    """Alone in its folder, it must draw every figure, log nothing and fit the window."""
    browser.set_window_size(width, 900)
    browser.get(shutil.copy(run.path / "report.html", folder / "alone.html").as_uri())
    assert browser.execute_script("return [...document.images].every(i => i.naturalWidth > 0)")
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert browser.get_log("browser") == []


def texts(browser, selector):
    return [element.text for element in browser.find_elements(By.CSS_SELECTOR, selector)]


@pytest.mark.parametrize("width", [500, 1100])
def test_it_opens_with_verdicts_and_has_every_part(browser, run, tmp_path, width):
    show(browser, run, tmp_path, width)
    assert texts(browser, ".card h2") == ["Converged?", "Does it fit?", "What next?"]
    assert texts(browser, ".card strong") == ["Converged.", "No misfit found."]
    figures = [f.get_attribute("id") for f in browser.find_elements(By.TAG_NAME, "figure")]
    assert list(dict.fromkeys(name.rstrip("_123") for name in figures)) == [
        *("path_diagram", "traces", "item_curves", "information", "item_person_map"),
        *("cluster_effects", "predictive_checks", "odds_ratios"),
    ]


def test_labels_stay_text_and_numbers_are_the_estimates(browser, run, tmp_path):
    show(browser, run, tmp_path)
    assert len(browser.find_elements(By.TAG_NAME, "img")) == len(texts(browser, "figure"))
    name = f"loading[{HOSTILE[0]},overall]"
    first = texts(browser, "[aria-label=Structure] tbody tr:first-child td")
    assert first[:2] == [name, f"{run.estimates['mean'][name]:.3f}"]
    assert texts(browser, "[aria-label=Items] td:first-child")[:4] == [f"A{x}" for x in HOSTILE]


def test_links_lead_to_their_parts_and_the_long_table_unfolds(browser, run, tmp_path):
    show(browser, run, tmp_path)
    browser.find_element(By.LINK_TEXT, "Clusters").click()
    top = "return document.getElementById('cluster_effects').getBoundingClientRect().top"
    assert 0 < browser.execute_script(top) < 300
    cell = browser.find_element(By.CSS_SELECTOR, "details td")
    assert not cell.is_displayed()
    browser.find_element(By.TAG_NAME, "summary").send_keys(" ")
    assert cell.is_displayed()


@pytest.mark.slow
def test_400_items_and_1000_schools_stay_small_and_say_not_converged(browser, tmp_path):
    design = {"items": 100, "answered": 8, "clusters": 1000, "size": 3, "variance": 0.3}
    table = simulate("2pl", 1, dict.fromkeys("abcd", 0.8), spread=1, **design).table
    spec = {"traits": traits_of("abcd", parent=True), "clusters": {"school": {"id": "school"}}}
    run = native_run(tmp_path, table, sampling=BRIEF, **spec)
    show(browser, run, tmp_path)
    assert texts(browser, ".card strong")[0].startswith("NOT CONVERGED")
    assert (run.path / "report.html").stat().st_size < 5e6
    assert browser.execute_script("return document.querySelectorAll('*').length") < 15_000
    drawn = "".join(path.read_text() for path in run.path.glob("figures/item_curves_*.svg"))
    assert all(f">{item}" in drawn for item in run.items["item"])
