"""Finds what moves: feature difference, probability maps and box fitting."""
