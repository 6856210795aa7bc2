"""The offline commands: the only code, with the demo, that prints or exits."""
