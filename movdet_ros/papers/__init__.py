"""The detector paper's methods, as published."""
