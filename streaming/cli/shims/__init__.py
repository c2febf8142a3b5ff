"""The `hadoop`, `mapred` and `hdfs` commands that `streaming shims` writes.

Clients call `hadoop fs` many times for one job, so only `jobs` may import what a job needs.
"""

HADOOP_VERSION = "3.4.1"
