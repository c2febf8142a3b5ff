"""Partition, sort, spill and merge. Synchronous: no trio, no process, no Hadoop property.

    batches -> Sorter -> runs (in memory, else on disk) -> merge -> windows -> a reducer's input

The sort is stable from end to end, so no result depends on any size in `Tuning`.
"""
