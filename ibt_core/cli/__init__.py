"""The `ibt` command: one file for each subcommand."""
