"""The subcommands, each a module with `run(options)`, and the steps that the workflow shares."""
