"""From a question's text to tokens, by the lexicon and the data's own names."""
