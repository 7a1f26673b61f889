"""The command line: the only code that prints. Commands import their work late, to start fast."""
