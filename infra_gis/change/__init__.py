"""Two Scans to a Survey of what changed between them."""
