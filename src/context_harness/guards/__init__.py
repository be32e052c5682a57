"""Guards: each refuses on a checkable fact, with the reason and the way forward."""

# A project's task, such as `npm run db:reset`, is looked at only if its name has one of these words.
ERASING_WORDS = ("reset", "drop", "wipe", "nuke", "destroy", "flush", "purge", "fresh", "truncate")
TIDYING_WORDS = ("clean", "down", "teardown")
