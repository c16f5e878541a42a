"""Nuisance models, the causal forest, causal trees and the served effect model."""
