"""One module for each way of arranging files. `discover/arrange.py` tries them in order."""
