#!/usr/bin/env python3
"""Make docs/history.png: play a scripted switch through the hooks, and photograph its history page.

Run it with the Python of .venv. It needs the `real` extra and Chromium.
"""

import sys
import tempfile
from pathlib import Path

from environment import CHECKOUT

sys.path.insert(0, str(CHECKOUT / "tests"))

from support.browser import open_page
from support.project import Project
from support.story import add_coupons


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.git("init", "-q", "-b", "coupons")
        add_coupons(project)
        (session,) = project.json("history")["sessions"]
        file = project.home / "page.html"
        project.run("history", "--show", session["id"], "--html", file)
        with open_page(file, width=860, height=500) as (page, _):
            page.locator(".steps > summary").last.click()
            page.screenshot(path=CHECKOUT / "docs/history.png", full_page=True)


if __name__ == "__main__":
    main()
