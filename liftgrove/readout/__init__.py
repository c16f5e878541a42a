"""From a version's findings to a decision, and to the pages that explain it."""
