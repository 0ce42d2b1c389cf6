"""Tools that any agent may use: `sql`, `http`, `mail` and `archive`. See docs/tools.md."""
