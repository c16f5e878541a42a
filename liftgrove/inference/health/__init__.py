"""Checks that an experiment's data can bear the analysis. docs/health.md describes each."""

from liftgrove.inference.health.results import Check, Health

__all__ = ["Check", "Health"]
