"""The camera's own motion, and what the scene looks like without its movers."""
