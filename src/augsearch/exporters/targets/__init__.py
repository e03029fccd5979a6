"""One module for each library, named as `--to` names it. Each defines `TARGET`."""
