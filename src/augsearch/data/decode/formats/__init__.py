"""One module for each kind of file. Each defines `FORMAT`, and imports its library only when it reads."""
