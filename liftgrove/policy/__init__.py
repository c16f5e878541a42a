"""Targeting rules: their search, their value and their exports."""
