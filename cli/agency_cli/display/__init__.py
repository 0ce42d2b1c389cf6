"""What the command prints: results, progress and requests."""
