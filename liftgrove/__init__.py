"""Who an A/B test's treatment helps, and whom to target."""
