"""What every part stands on: files, git, text and the project's folders."""
