"""Values that every part shares. It imports nothing else of the package."""
