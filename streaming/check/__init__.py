"""Run a job on a sample in several ways, and name the assumptions that its answer rests on."""
