"""From files to the rows of a catalog. Every file gets one role."""
