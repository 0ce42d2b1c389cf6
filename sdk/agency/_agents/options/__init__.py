"""The values that `@agent` takes as options, and the checks on them."""
