"""The heads and losses of `augsearch.methods` in plain torch. tests/exporters/test_losses.py holds them equal.

A method's file defines `Head`. It is read after `shared.py`, and a loss is written below an export's `transform`.
"""
