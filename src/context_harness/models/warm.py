"""Run as a program, with a project's folder: load its Ollama model. Nobody waits for it."""

import sys

from context_harness.config import load_config
from context_harness.models.deadline import Deadline
from context_harness.models.ollama import Ollama

if __name__ == "__main__":
    # Ollama gives up loading if its client leaves, so this stays for as long as a large model may need.
    deadline = Deadline(180)
    deadline.run(Ollama(load_config(sys.argv[1]), deadline).load)
