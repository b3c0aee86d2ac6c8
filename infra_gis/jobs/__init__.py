"""One function per command: read, run a stage, write."""
