"""The paper's own machinery: its branch rules, their check, and its figures and tables."""
