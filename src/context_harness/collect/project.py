"""What a project says of itself."""

import re

from context_harness.base.workspace import Workspace
from context_harness.collect.files import optional_text

_MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg", "setup.py", "Cargo.toml", "composer.json")
#   "name": "@acme/shop"     name = "shop"     name='shop',
_NAME = r"""(?m)^\s{0,12}"?name"?\s*[:=]\s*["']?@?([\w./-]+)"""


def project_name(workspace: Workspace) -> str:
    """Return the name in the first manifest that has one. Every report uses it, so it points at no file."""
    found = (re.search(_NAME, optional_text(workspace, manifest)) for manifest in _MANIFESTS)
    return next((match[1].lower() for match in found if match), "")
