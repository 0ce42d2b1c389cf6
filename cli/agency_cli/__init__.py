"""The `agency` command."""
