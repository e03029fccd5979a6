"""The steps of `select`: encode, choose, and write a table that reads back as it was meant."""
