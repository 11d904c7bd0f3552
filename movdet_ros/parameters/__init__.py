"""The nodes' settings, the parameter file, and its migrations."""
