from context_harness import git
from context_harness.bundle.parts import Briefing
from context_harness.config import Config
from context_harness.session.journal import Journal


def brief(
    config: Config,
    journal: Journal,
    *,
    assistant: str,
    conversation: str,
    prompt: str,
    status: git.Status | None,
    for_handoff: bool,
) -> Briefing:
    tasks = journal.events(("task", "prompt"))
    return Briefing(task=tasks[-1].text if tasks else "")
