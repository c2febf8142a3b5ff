"""A job's events as one HTML page. Start at `recording.reporting`."""
