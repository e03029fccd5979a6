"""`auto`: a race among known policies, Thompson sampling near the leaders, and longer trials that decide."""
