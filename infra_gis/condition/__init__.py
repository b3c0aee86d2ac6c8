"""Distresses to a pavement condition index: sample units, quantities, deducts and ratings."""
