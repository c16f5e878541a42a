"""The steps that a job runs, from a prepared experiment to what a version holds."""
