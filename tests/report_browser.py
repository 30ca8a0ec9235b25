"""Headless Chromium on file: URLs. A page that logs an error or asks for anything fails."""
import contextlib
import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from harness import TIMEOUT

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--window-size=1280,1000"]


@contextlib.contextmanager
def chromium():
    for program in "chromium", "chromedriver":
        if not shutil.which(program):
            pytest.fail(f"{program} is not installed; scripts/install-deps --test installs it")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    try:
        yield driver
    finally:
        driver.quit()


class Page:
    def __init__(self, driver, path, scheme="light"):
        self.driver, self.url = driver, path.as_uri()
        driver.get("about:blank")
        driver.get_log("performance")
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        driver.get(self.url)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        assert self.driver.get_log("browser") == []
        events = (json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance"))
        assert [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"] == [self.url]

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector="main"):
        return self.one(selector).text

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def click(self, element):
        self.script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def press(self, section, label):
        self.click(next(each for each in self.all(f"{section} button") if label in each.text))

    def rows(self, section):
        """The text of each cell of a section's table."""
        return self.script("""return [...document.querySelectorAll(arguments[0] + " tbody tr")]
            .map(row => [...row.cells].map(cell => cell.textContent))""", section)

    def series(self, section):
        """What the section's first chart has been given to draw."""
        return self.script("""return Chart.getChart(arguments[0]).data.datasets
            .map(({label, data}) => ({label, data}))""", self.one(f"{section} canvas"))

    def colours(self, section):
        """How many colours the section's first chart has really painted."""
        return self.script("""const canvas = arguments[0];
            const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            return new Set(new Uint32Array(data.buffer)).size""", self.one(f"{section} canvas"))

    def point_at(self, section, index):
        """Moves the mouse to a bar or a point of the first series, and gives the actions."""
        canvas = self.one(f"{section} canvas")
        x, y = self.script("""const [canvas, index] = arguments;
            canvas.scrollIntoView({block: "center"});
            const {x, y} = Chart.getChart(canvas).getDatasetMeta(0).data[index].getCenterPoint();
            return [x - canvas.clientWidth / 2, y - canvas.clientHeight / 2]""", canvas, index)
        return ActionChains(self.driver, 0).move_to_element_with_offset(canvas, int(x), int(y))

    def tooltip(self, section):
        return self.until(lambda: self.script("""const {tooltip} = Chart.getChart(arguments[0]);
            return tooltip.opacity && [...tooltip.title, ...tooltip.body.flatMap(it => it.lines)]
            """, self.one(f"{section} canvas")))

    def until(self, condition):
        return WebDriverWait(self.driver, TIMEOUT, 0.02).until(lambda _: condition())
