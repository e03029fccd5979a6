"""`python -m augsearch`."""

from augsearch.cli.app import main

main()
