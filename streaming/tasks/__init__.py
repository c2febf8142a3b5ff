"""One attempt at a map or a reduce task, on the machine where it runs."""
