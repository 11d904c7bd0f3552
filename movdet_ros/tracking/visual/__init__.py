"""Correlation filters, their gates, and the motion assist."""
