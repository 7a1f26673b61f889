"""`qpg kerr-check`: the branch rules against exact evolution."""
