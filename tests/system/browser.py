"""Debian's Chromium, headless, for pages in files."""

import contextlib
import os

from selenium.webdriver import ActionChains, Chrome, ChromeOptions
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from support import require_tool

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--window-size=1320,1000"]


class Browser:
    def __init__(self, profile):
        options = ChromeOptions()
        options.binary_location = require_tool("chromium")
        # Chromium refuses to start its sandbox as root.
        for flag in [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        self.driver = Chrome(service=Service(require_tool("chromedriver")), options=options)

    def close(self):
        self.driver.quit()

    @contextlib.contextmanager
    def showing(self, path, fragment="", scheme="light"):
        """Fails on a script error, and on anything that the page tried to load."""
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.complaints()
        self.driver.get(path.as_uri() + fragment)
        self.settle()
        yield self
        assert self.complaints() == []
        assert self.evaluate("performance.getEntriesByType('resource').length") == 0

    def complaints(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def settle(self):
        """Waits until the page has been drawn."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def find(self, selector):
        """Brings it to the middle of the window, too."""
        element = self.driver.find_element(By.CSS_SELECTOR, selector)
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def texts(self, selector):
        return self.evaluate(
            "[...document.querySelectorAll(arguments[0])].map(each => each.textContent)", selector)

    def rows(self, selector):
        return self.evaluate("[...document.querySelectorAll(arguments[0] + ' tbody tr')]"
                             ".map(row => [...row.cells].map(cell => cell.textContent))", selector)

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    def choose(self, label, text):
        Select(self.find(f"select[aria-label='{label}']")).select_by_visible_text(text)
        self.settle()

    def hover(self, selector, x):
        """`x` counts from the element's middle."""
        actions = ActionChains(self.driver, duration=0)
        actions.move_to_element_with_offset(self.find(selector), x, 0).perform()
        self.settle()

    def drag(self, selector, start, distance):
        self.hover(selector, start)
        actions = ActionChains(self.driver, duration=0)
        actions.click_and_hold().move_by_offset(distance, 0).release().perform()
        self.settle()
