"""One call to a provider: which model, within what budget, and in what form."""
