"""Batches of records and their wire forms. No statement here runs once per line of text."""
