"""A stand-in for `claude -p`: it runs the shell commands in $SCRIPT, one a turn, and saves them as Claude Code does.

Resumed, it only answers. After its last command it waits, as for a slow model, until `sculpt` ends it.
"""

import json
import os
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

transcript = Path.home() / ".claude/projects/shop/s1.jsonl"
transcript.parent.mkdir(parents=True, exist_ok=True)
transcript.touch()


def save(role, content):
    earlier = transcript.read_text().splitlines()
    row = {
        "type": role,
        "uuid": str(uuid.uuid4()),
        "parentUuid": json.loads(earlier[-1])["uuid"] if earlier else None,
        "sessionId": "s1",
        "cwd": os.getcwd(),
        "timestamp": datetime.now(UTC).isoformat(),
        "message": {"role": role, "content": content, "usage": {"input_tokens": 100, "output_tokens": 10}},
    }
    with transcript.open("a") as file:
        file.write(json.dumps(row) + "\n")


print(json.dumps({"session_id": "s1"}), flush=True)
save("user", sys.stdin.read())
if "--resume" in sys.argv:
    save("assistant", [{"type": "text", "text": "I will look elsewhere."}])
    sys.exit()
for number, command in enumerate(json.loads(os.environ["SCRIPT"])):
    save("assistant", [{"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": command}}])
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    output = f"Exit code {done.returncode}\n{done.stdout}" if done.returncode else done.stdout
    result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": output, "is_error": done.returncode != 0}
    save("user", [result])
time.sleep(60)
