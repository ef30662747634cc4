"""How people reach Tiebreak: the language server, the command line and the pytest plugin."""

__version__ = "0.1.0"
