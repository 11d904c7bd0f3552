"""Trains the tracker's box head and appearance embedding on rendered views of single targets."""
