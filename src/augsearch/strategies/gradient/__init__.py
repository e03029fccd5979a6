"""`dda` and `selfaugment`: gradient searches under a frozen encoder, which need no labels."""
