"""Memory: earlier homodyne outcomes set the linear map of each day's `tails` circuit."""
