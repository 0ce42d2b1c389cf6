"""What an attempt journals through its context, and replays when it starts again."""
