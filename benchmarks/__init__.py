"""Timings and simulations that are too long to be tests."""
