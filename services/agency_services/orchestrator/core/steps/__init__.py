"""What an attempt journals, so that later attempts of its task need not do it again."""
