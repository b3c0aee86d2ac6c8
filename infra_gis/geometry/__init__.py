"""Section templates and solids."""
