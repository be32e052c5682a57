"""PowerShell and cmd, followed far enough to apply the same rules."""
