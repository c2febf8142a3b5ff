"""Attempts on a Ray cluster. Imported only when a job is given one.

    driver                                   each node with CPUs
    pool.py      which node has a free core  agent.py    one Ray actor, which runs the attempts
    executor.py  one job's attempts          visit.py    one job's scratch folder, site and runs
    parcel.py    programs and files, packed  fetch.py    a reducer copies its partition

Ray starts the agents, carries the calls (calls.py) and tells when a node has died. It retries
nothing and keeps no map output: what to run again is the scheduler's decision.
"""

import os

# Ray reads this as it is imported. Its handler would answer a plain SIGTERM with a C++ backtrace.
os.environ.setdefault("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", "1")
