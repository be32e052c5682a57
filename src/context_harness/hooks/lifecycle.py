"""A conversation starts, or its context is compacted."""

from context_harness.assistants.payloads import Reply
from context_harness.events import Event
from context_harness.hooks.run import Run


def on_start(run: Run) -> None:
    if run.config.orchestrator == "ollama":
        from context_harness.orchestrators.choose import warm_up

        warm_up(run.config)


def on_compacting(run: Run) -> None:
    """This event takes no context, so the next prompt restores it."""
    if not run.is_twin():
        run.record(Event("compact", data={"restore": True}))


def on_compacted(run: Run) -> None:
    from context_harness.handoff.automatic import essentials

    run.reply = Reply(essentials(run.config, run.journal(), run.firing.assistant, run.firing.conversation))
    run.record(Event("compact"))
