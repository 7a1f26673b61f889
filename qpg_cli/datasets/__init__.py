"""From Yahoo or a file to an aligned, checked `Dataset`."""
