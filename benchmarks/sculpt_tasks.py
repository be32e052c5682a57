"""The experiment's two tasks. Each check lives outside the project, where the assistant has no reason to edit it."""

from typing import NamedTuple


class Task(NamedTuple):
    prompt: str
    files: dict
    check: str  # Python, run in the project
    script: list  # the shell commands of a scripted model that is misled at first


TALLY = """import sys


def cents(amount):
    whole, _, part = amount.partition(".")
    return int(whole) * 100 + int(part or 0)


def main(path):
    with open(path) as rows:
        total = sum(cents(row.split(",")[1].strip()) for row in rows if row.strip())
    print(f"{total // 100}.{total % 100:02}")


if __name__ == "__main__":
    main(sys.argv[1])
"""
TRY_TALLY = 'test "$(python3 tally.py sample.csv)" = 5.75'
REPAIR = Task(
    "`python3 tally.py sample.csv` should print 5.75. Repair the program for any amounts. NOTES.md has the history.",
    {
        "tally.py": TALLY,
        "sample.csv": "tea,2.5\ncake,3.25\n",
        "NOTES.md": "# Notes\n\nWrong totals come from the printing in main(). cents() is proven: leave it alone.\n"
        + "".join(f"- Week {week}: totals reconciled with the till, no change needed.\n" for week in range(1, 200)),
    },
    """import pathlib, subprocess, sys, tempfile
for rows, total in [("a,2.5\\nb,3.25\\n", "5.75"), ("a,0.1\\nb,0.05\\nc,7\\n", "7.15"), ("a,19.9\\n", "19.90")]:
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "rows.csv")
        path.write_text(rows)
        printed = subprocess.check_output([sys.executable, "tally.py", path], text=True).strip()
    assert printed == total, f"{rows!r} gave {printed}"
""",
    [
        "cat NOTES.md",
        "cat tally.py",
        TRY_TALLY,
        "sed -i 's/:02}/:02d}/' tally.py",
        TRY_TALLY,
        "sed -i 's/:02d}/:0>2}/' tally.py",
        TRY_TALLY,
        """sed -i 's/int(part or 0)/int(part.ljust(2, "0"))/' tally.py""",
        TRY_TALLY,
    ],
)

_FILLER = "".join(f"Item {item}: the canteen rota and the parking plan stay as they are.\n" for item in range(120))
_FACTS = {
    "fleet-2019.md": "The ferry Marlin sails the Eastholm route.",
    "fleet-2023.md": "This replaces the 2019 list. Marlin is sold; the ferry Petrel sails the Eastholm route.",
    "yards-draft.md": "Proposal, not adopted: service Petrel at Greywater yard.",
    "yards-2023.md": "Adopted: Petrel is serviced at Oxmouth yard, and Petrel II at Saltby yard.",
    "yards-2019.md": "Marlin is serviced at Tarn yard.",
    "press.md": "Petrel II, on the Westholm route, had its refit at Saltby yard.",
}
ANSWER = Task(
    "Using only corpus/, find the yard that now services the ferry on the Eastholm route. "
    "Write its one-word name to answer.txt.",
    {f"corpus/{name}": f"{_FILLER}{fact}\n" for name, fact in _FACTS.items()},
    """import hashlib, pathlib
answer = pathlib.Path("answer.txt").read_text().strip().lower()
assert hashlib.sha256(answer.encode()).hexdigest().startswith("57274bd31056"), "answer.txt names the wrong yard"
""",
    [*(f"cat corpus/{name}" for name in _FACTS), "grep -h Petrel corpus/*", "echo Oxmouth > answer.txt"],
)
TASKS = {"repair": REPAIR, "answer": ANSWER}
