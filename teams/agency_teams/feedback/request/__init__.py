"""What the goal asks for, and which rows and columns that takes."""
