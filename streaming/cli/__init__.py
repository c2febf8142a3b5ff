"""Arguments to a job, events to the terminal, errors to exit codes."""
