"""The correlation filters and their features."""
