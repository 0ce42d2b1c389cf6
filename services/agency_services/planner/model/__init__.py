"""Planning by a language model, and the checks on what it proposes."""
