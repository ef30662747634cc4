"""How people reach Tiebreak: the language server, the command line and the pytest plugin."""
