"""From comments to points: clauses, their polarity, and their module or theme. It loads numpy."""
