"""The paper's figures and tables, each with its published numbers beside ours."""
