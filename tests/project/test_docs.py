"""The docs stay in step with the code."""

import re

import reference
from support.project import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.reference(), "Run scripts/reference.py."


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, file, anchor))

    assert broken == []


def test_every_source_file_that_the_docs_name_exists():
    package = CHECKOUT / "src/context_harness"
    folders = "|".join(folder.name for folder in package.iterdir() if folder.is_dir())
    named = [
        (page.name, path)
        for page in PAGES
        for path in re.findall(rf"`((?:{folders})/[a-z_/]+\.py)`", page.read_text(encoding="utf-8"))
    ]

    assert named
    assert [(page, path) for page, path in named if not (package / path).exists()] == []
