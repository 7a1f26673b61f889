"""Each command as a plain function. They return their results and print nothing."""
