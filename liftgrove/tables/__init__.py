"""Bytes to typed columns to a checked experiment."""
