"""Reading by a language model, for questions that their words alone do not settle."""
