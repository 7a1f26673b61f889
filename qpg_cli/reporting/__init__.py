"""Tables, figures and pages. The terminal and the HTML report show the same tables."""
