"""Drives a report in headless Chromium as a user would: in_browser.py SCENARIO PAGE.

report_test.cpp makes the pages. In every scenario the console and the network must stay silent.
"""
# mypy: allow-untyped-calls
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By

GUTTER = 64
AXIS = 24
HOSTILE = "</script><img src=x onerror=alert(1)><!--"


class Page:
    def __init__(self, path: str) -> None:
        options = webdriver.ChromeOptions()
        for flag in ["headless", "disable-gpu", "window-size=1400,1200", "disable-quic",
                     "disable-component-update", "disable-dev-shm-usage"]:
            options.add_argument("--" + flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.url = Path(path).resolve().as_uri()
        driver = Service(shutil.which("chromedriver") or "chromedriver")
        self.browser = webdriver.Chrome(service=driver, options=options)

    def open(self) -> None:
        self.browser.get(self.url)
        self.canvas = self.find("#canvas")
        self.settle()

    def find(self, selector: str) -> Any:
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector: str) -> str:
        return str(self.find(selector).get_attribute("textContent"))

    def click(self, selector: str) -> None:
        self.browser.execute_script("arguments[0].click()", self.find(selector))
        self.settle()

    def settle(self) -> None:
        """Waits until what was asked for has been drawn."""
        self.browser.execute_async_script("""
            const after = (frames) => frames ? requestAnimationFrame(() => after(frames - 1))
                                             : arguments[0]();
            after(3);""")

    def view(self, name: str) -> float:
        return float(self.canvas.get_attribute("data-" + name))

    def span(self) -> float:
        return self.view("to") - self.view("from")

    def offset(self, time: float, lane: int) -> tuple[int, int]:
        """From the canvas's centre to the calls of a lane."""
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", self.canvas)
        width, height = self.canvas.size["width"], self.canvas.size["height"]
        first, end = self.view("first-lane"), self.view("end-lane")
        x = GUTTER + (time - self.view("from")) / self.span() * (width - GUTTER)
        y = AXIS + (lane - first + 0.5) / (end - first) * (height - AXIS)
        return round(x - width / 2), round(y - height / 2)

    def point_at(self, time: float, lane: int) -> Any:
        return ActionChains(self.browser, duration=0).move_to_element_with_offset(
            self.canvas, *self.offset(time, lane))

    def hover(self, time: float, lane: int) -> str:
        self.point_at(time, lane).perform()
        self.settle()
        return self.text("#tooltip")

    def zoom(self, time: float, lane: int, pixels: int) -> None:
        origin = ScrollOrigin.from_element(self.canvas, *self.offset(time, lane))
        self.point_at(time, lane).scroll_from_origin(origin, 0, -pixels).perform()
        self.settle()

    def press(self, keys: str) -> None:
        self.canvas.send_keys(keys)
        self.settle()

    def check_silence(self) -> None:
        console = self.browser.get_log("browser")
        assert not console, console
        events = [json.loads(entry["message"])["message"]
                  for entry in self.browser.get_log("performance")]
        urls = {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"}
        assert {url for url in urls if not url.startswith("data:")} == {self.url}, urls


def expect(text: str, *parts: str) -> None:
    for part in parts:
        assert part in text, f"{part!r} is not in {text!r}"


def small(page: Page) -> None:
    expect(page.hover(500e3, 1), "MPI_Recv on rank 1", HOSTILE + ":7", "Waited 800 us for rank 0",
           "received_bytes=64")
    expect(page.text("#regions"), HOSTILE)
    assert page.browser.execute_script("return document.images.length") == 0

    # Two sends that share a pixel come apart.
    whole = page.span()
    page.point_at(900.2e3, 0).click().perform()
    for _ in range(3):
        page.zoom(900.2e3, 0, 500)
    assert page.span() < whole / 50, page.span()
    expect(page.hover(900.05e3, 0), "MPI_Send on rank 0", "first.c:1")
    expect(page.hover(900.35e3, 0), "MPI_Send on rank 0", "second.c:2")

    start = page.view("from")
    page.point_at(900.2e3, 0).click_and_hold().move_by_offset(-100, 0).release().perform()
    page.settle()
    assert page.view("from") > start
    start, span = page.view("from"), page.span()
    page.press(Keys.ARROW_LEFT)
    assert page.view("from") < start
    page.press("+]")
    assert page.span() < span and page.view("end-lane") - page.view("first-lane") == 1
    page.press("0")
    assert page.span() >= whole

    page.click("#summary th")
    assert page.text("#summary td") == "MPI_Finalize"
    page.click("#summary th")
    assert page.text("#summary td") == "MPI_Send"
    page.find("#in-view input").send_keys(" SECOND.c")
    assert len(page.browser.find_elements(By.CSS_SELECTOR, "#in-view tbody tr")) == 1
    page.click("#theme")
    assert page.text("#resolution") == ""


def large(page: Page) -> None:
    expect(page.text("#resolution"), "This is a summary", "mpitap report TRACE --ranks 0-1 --from ")
    # The one slow call among 140,000 survives, although no finding is near it.
    page.find("#in-view input").send_keys("outlier.c")
    expect(page.text("#in-view tbody"), "MPI_Send", "90.1 us")

    page.click("#overview .sentence button")
    assert page.view("from") < 60e6 < page.view("to")
    expect(page.hover(65e6, 1), "MPI_Recv on rank 1", "Waited 30.0 ms for rank 0")
    page.click("#resolution button")
    expect(page.text("#resolution"), "every call")


def dead(page: Page) -> None:
    expect(page.text("#overview"), "The job died")
    expect(page.text("#diagnose").lower(), "deadlock", "stuck.c:3")
    expect(page.hover(page.view("to") - page.span() / 50, 0), "MPI_Recv",
           "Never returned; at least 1.00 us")


def timing(page: Page) -> None:
    """For the benchmark: prints the milliseconds to open, and those of the slowest redraw."""
    print(page.browser.execute_script("return performance.now()"))
    times = []
    for keys in ["0", "+", "+", Keys.ARROW_RIGHT, "]", "]", "++++", "]]]", "++++++++", "0"]:
        page.press(keys)
        times.append(page.view("draw-ms"))
    if page.text("#resolution"):
        page.click("#resolution button")
        times.append(page.view("draw-ms"))
    print(max(times))


def main(scenario: str, path: str) -> None:
    page = Page(path)
    try:
        page.open()
        {"small": small, "large": large, "dead": dead, "timing": timing}[scenario](page)
        page.check_silence()
    finally:
        page.browser.quit()


if __name__ == "__main__":
    main(*sys.argv[1:])
