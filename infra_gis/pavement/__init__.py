"""A Scan of a road to a Survey of its distress."""
