"""Batches in, batches out: executables, Pipes binaries and built-in classes."""
