"""What a job is and what it reports. Nothing here imports trio, NumPy or Arrow."""
