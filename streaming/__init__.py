"""Hadoop Streaming without Hadoop."""

__version__ = "0.1.0"
