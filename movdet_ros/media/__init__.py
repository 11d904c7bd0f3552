"""Frames in, pictures and result files out."""
