"""The published detector."""
