"""Open the current folder in code-server, type into its chat in Chromium, and print what the chat shows.

    vscode.py CODE_SERVER_FOLDER MODEL_URL '[["hello", "Done."]]'

Each pair is a line to type and the reply to wait for. The server has no password, so it must have a network of its own.
"""

import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

PORT = 8701
CHAT, INPUT = ".interactive-session", ".interactive-input-part .monaco-editor"
USER = Path.home() / ".local/share/code-server/User"
SETTINGS = {"chat.disableAIFeatures": False, "telemetry.telemetryLevel": "off"}


def start_server(package, model_url):
    model = {"id": "mock-model", "name": "Mock", "url": f"{model_url}/v1/chat/completions", "toolCalling": True}
    model |= {"vision": False, "maxInputTokens": 200_000, "maxOutputTokens": 8_000}
    provider = {"name": "Mock", "vendor": "customendpoint", "apiType": "chat-completions", "models": [model]}
    USER.mkdir(parents=True, exist_ok=True)
    (USER / "chatLanguageModels.json").write_text(json.dumps([provider]))
    (USER / "settings.json").write_text(json.dumps(SETTINGS))
    options = ["--auth=none", f"--bind-addr=127.0.0.1:{PORT}", "--disable-update-check", "--disable-workspace-trust"]
    server = subprocess.Popen(["node", package, *options], stdout=sys.stderr)
    while True:
        assert server.poll() is None, "code-server did not start"
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", PORT)) == 0:
                return
        time.sleep(0.2)


def open_chat(page):
    """A new profile starts the chat's extension only when the person opens their own models."""
    page.locator(".statusbar").get_by_text("main").wait_for()  # The first extensions have started.
    page.keyboard.press("F1")
    page.locator(".quick-input-widget input").fill(">Chat: Manage Language Models")
    page.locator(".quick-input-list").get_by_text("Chat: Manage Language Models").click()
    page.locator(".interactive-input-part").get_by_text("Mock").first.wait_for()
    page.keyboard.press("Escape")


def say(page, line, reply):
    page.locator(INPUT).first.click()
    page.keyboard.type(line)
    page.keyboard.press("Enter")
    deadline = time.monotonic() + 120
    while reply not in page.locator(CHAT).first.inner_text() or page.locator(".chat-response-loading").count():
        assert time.monotonic() < deadline, f"The chat never showed {reply!r}."
        allow = page.locator(CHAT).get_by_role("button", name="Allow").first
        if allow.is_visible():
            allow.click()
        page.wait_for_timeout(500)


def main(package, model_url, turns):
    start_server(package, model_url)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 1200})
        page.set_default_timeout(90_000)
        page.goto(f"http://127.0.0.1:{PORT}/?folder={Path.cwd()}")
        try:
            open_chat(page)
            for line, reply in json.loads(turns):
                say(page, line, reply)
        finally:
            page.screenshot(path=Path.home() / "vscode.png")
            print(page.locator("body").inner_text())


if __name__ == "__main__":
    main(*sys.argv[1:])
