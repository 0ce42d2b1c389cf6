"""From points to the report and its files."""
