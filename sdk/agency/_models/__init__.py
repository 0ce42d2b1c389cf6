"""The model layer. Its libraries load with the first real call. docs/models.md describes it."""
