"""What an agent is made of: `@agent`, `@tool` and the context of an attempt."""
