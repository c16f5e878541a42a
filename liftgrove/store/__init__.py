"""Blobs, the model registry, job records and the Redis cache."""
