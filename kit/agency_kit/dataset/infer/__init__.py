"""From profiles to a description: by evidence in the data first, and by names second."""
