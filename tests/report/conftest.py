import pytest
from playwright.sync_api import sync_playwright

from tests.support import chromium


@pytest.fixture(scope="module")
def chromium_browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), timeout=120_000)
