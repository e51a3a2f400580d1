"""A real browser, for the report's and the app's tests."""

import threading
import time
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import sync_playwright

from harness.planning.spec import RunSpec
from harness.ui.app import make_app
from harness.ui.server import listening
from tests.helpers import CHROMIUM

needs_chromium = pytest.mark.browser
ATTACK = "</script><img src=x onerror=\"document.title='owned'\"><script>document.title='owned'</script>"
NARROW = {"viewport": {"width": 390, "height": 800}}
TOKEN = "the-token"


@contextmanager
def pages():
    """Gives a function that opens an address. A script's error, or a request to another machine, fails the test."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])
        problems = []

        def opened(address, **options):
            page = browser.new_page(**options)
            page.on("pageerror", problems.append)
            page.on(
                "request", lambda sent: sent.url.startswith(("file:", "http://127.0.0.1")) or problems.append(sent.url)
            )
            page.goto(address)
            return page

        yield opened
        browser.close()
    assert not problems


@contextmanager
def serving(folder):
    with listening(0) as listener:
        port = listener.getsockname()[1]
        app = make_app(RunSpec(workspace=folder), port, TOKEN)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.should_exit = True
            thread.join()


def is_as_wide_as_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
