"""Bridge drawings to georeferenced IFC models."""
