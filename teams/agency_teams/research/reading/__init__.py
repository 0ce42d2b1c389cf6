"""From a source's sentences and rows to statements: a figure, and what it is a figure of."""
