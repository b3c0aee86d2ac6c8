"""Rasters to a Survey: `plan` what to look for, examine `tiles`, measure `findings`, and place them."""
