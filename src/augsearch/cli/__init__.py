"""The command line: parsing and printing only.

A command imports the other layers when it runs, so that `--help` and `export` start at once.
"""
