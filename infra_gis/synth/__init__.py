"""Seeded generators with known answers."""
