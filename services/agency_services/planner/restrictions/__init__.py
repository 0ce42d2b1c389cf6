"""Words that restrict what a task is done to, or whether it is: they become `when`, or refuse."""
