"""Plan, schedule, retry and commit. Where an attempt runs is behind `pool.Pool`."""

from streaming.job.numpy_setup import import_numpy

import_numpy()
