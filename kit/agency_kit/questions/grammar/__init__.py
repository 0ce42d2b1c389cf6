"""From tokens to a query. Nothing here knows a word of any language."""
