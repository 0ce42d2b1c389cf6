"""Planning by words: which agents answer a goal, and how they chain."""
