"""Chromium and Firefox behind the three things that the search's tests do with a browser."""

import shutil
from contextlib import contextmanager

from tests.servers import wait_until
from tests.support import free_port, missing


class Chromium:
    def __init__(self, browser):
        self._page = browser.new_page()
        self._page.set_default_timeout(120_000)
        self.go, self.evaluate = self._page.goto, self._page.evaluate

    def submit(self, text):
        self._page.fill("#q", text)
        with self._page.expect_navigation():
            self._page.click("form button")


class Firefox:
    def __init__(self, driver):
        self._driver, self.go = driver, driver.navigate

    def evaluate(self, expression):
        return self._driver.execute_script(f"return {expression}")

    def submit(self, text):
        before = self._driver.get_url()
        self._driver.find_element("id", "q").send_keys(text)
        self._driver.find_element("css selector", "form button").click()
        wait_until(lambda: self._driver.get_url() != before)


@contextmanager
def firefox(folder):
    """Playwright drives only its own build of Firefox, so this one goes by Mozilla's protocol."""
    from marionette_driver.marionette import Marionette

    program = (
        shutil.which("firefox-esr") or shutil.which("firefox") or missing("no firefox on PATH")
    )
    driver = Marionette(
        bin=program,
        port=free_port(),
        headless=True,
        workspace=str(folder),
        gecko_log=str(folder / "firefox.log"),
        prefs={"network.dns.disabled": True, "network.proxy.type": 0},  # it must not call home
    )
    try:
        driver.start_session()
        yield Firefox(driver)
    finally:
        driver.cleanup()
