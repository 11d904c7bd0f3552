"""Keeps hold of targets: correlation filters, their gates and the track manager."""
