"""One module a command. Each has a function called `command`."""
