"""What the API measures and logs. docs/operations.md lists every metric."""
