"""Setting assistants up, and undoing it. Changes are planned in memory, so that they can be shown first."""
