"""One module for each way of arranging files. Each defines `LAYOUT`."""
