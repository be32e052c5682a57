"""Secrets that only their surroundings give away."""

import pytest

from context_harness.base.workspace import Workspace
from context_harness.redact import env_values, redact_edit

SETTINGS = 'HOST = "db1"\nDB_PASSWORD = "swordfish"\nRETRIES = 3\n'


@pytest.mark.parametrize(
    ("old", "new", "file_text", "expected"),
    [
        ("changeme", "swordfish", SETTINGS, ("changeme", "[REDACTED]")),
        ("swordfish", "tunafish", SETTINGS, ("[REDACTED]", "[REDACTED]")),  # before the edit is made
        ("cat", "sword", SETTINGS, ("[REDACTED]", "[REDACTED]")),
        ('cod"\nRETRIES = 2', 'fish"\nRETRIES = 3', SETTINGS, ('[REDACTED]"\nRETRIES = 2', '[REDACTED]"\nRETRIES = 3')),
        ("old", "swordfish", "fish = 'swordfish'\n" + SETTINGS, ("old", "[REDACTED]")),
        ("db0", "db1", SETTINGS, ("db0", "db1")),
        ("changeme", "Summer2024!", "", ("changeme", "[REDACTED]")),  # The file has changed since.
        ("total_v1", "total_v2", "", ("total_v1", "total_v2")),
    ],
)
def test_an_edit_is_judged_in_its_line(old, new, file_text, expected):
    assert redact_edit(old, new, "settings.py", file_text) == expected


ENV = """NODE_ENV=development
PORT=3000
REGION=us-east-1
MODEL=claude-sonnet-4-5
ADMIN=ada1@example.com
SITE=http://localhost:3000/shop
POSTGRES_PASSWORD=postgres
API_KEY=your-key-here

export MAILER="Hn3kQ8vTz1Lr"
SMTP_PASSWORD = 'winter is coming'  # rotate in May
DATABASE_URL=postgres://app:hunter2@db/shop
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", [".env", "apps/web/.env.local", "deploy/prod.env"])
def test_only_the_secret_values_of_env_files_are_known(folder, name, encoding):
    folder.write({name: ENV.replace("\n", "\r\n").encode(encoding), ".env.example": "SECRET=Sample12345\n"})

    assert env_values(Workspace(str(folder.root))) == ("Hn3kQ8vTz1Lr", "hunter2", "winter is coming")


@pytest.mark.parametrize("other_folders", [0, 300])
def test_an_env_file_is_found_at_any_depth(project, other_folders):
    project.write({f"pages/{number}/index.html": "" for number in range(other_folders)})
    project.write({"z/apps/web/api/.env": "MAILGUN=Hn3kQ8vTz1Lr\n", "z/apps/web/jobs/package.json": "{}"})
    assert env_values(Workspace(str(project.root))) == ("Hn3kQ8vTz1Lr",)

    project.write({"z/apps/web/jobs/.env": "QUEUE=Zt5pW2mKx9Qd\n"})
    assert env_values(Workspace(str(project.root))) == ("Hn3kQ8vTz1Lr", "Zt5pW2mKx9Qd")
