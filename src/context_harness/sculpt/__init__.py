"""Review an assistant's context between its turns: let it pass, rewrite it, roll it back, or end the run."""
