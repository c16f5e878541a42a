"""Scores, averages, heterogeneity, robustness and health checks."""
