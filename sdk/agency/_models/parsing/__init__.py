"""From a model's text to a value that fits a schema."""
