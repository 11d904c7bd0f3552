"""The renderer and the built-in scenes."""
