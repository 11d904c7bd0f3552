"""The `movdet` command, one file per subcommand."""
