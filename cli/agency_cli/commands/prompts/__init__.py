"""The commands that list, pin and score agents' prompts."""
