"""The system's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager


@contextmanager
def open_page(file, width=1200, height=800, scheme="light", scale=1):
    """Yield the loaded page, and the address of everything that it asked for."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Install Chromium, and put it on PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        size = {"width": width, "height": height}
        page = browser.new_page(viewport=size, color_scheme=scheme, device_scale_factor=scale, offline=True)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        yield page, requests
        browser.close()
