"""What the tests of rules share."""

RULE = "we use pnpm here, never npm"
FILE = ".git/context-harness/rules.md"


def texts(project):
    return [rule["text"] for rule in project.json("remember")["rules"]]
