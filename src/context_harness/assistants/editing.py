# SHIM
from context_harness.assistants.sculpt import EditableHistory as EditableHistory
from context_harness.assistants.sculpt import Exchange as Exchange
from context_harness.assistants.sculpt import Turn as Turn
from context_harness.assistants.sculpt import Usage as Usage

__all__ = ["EditableHistory", "Exchange", "Turn", "Usage"]
