"""The README's demo, staged by the script that users run."""

import runpy

from support.project import CHECKOUT

_SCRIPT = runpy.run_path(str(CHECKOUT / "scripts/demo.py"))
DEMO_TASK = _SCRIPT["TASK"]


def stage_demo(project):
    _SCRIPT["stage"](project.root)
