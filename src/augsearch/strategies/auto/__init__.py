"""`auto`: Thompson sampling over mutations of known policies, then successive halving."""
