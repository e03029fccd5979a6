"""What an encoder is worth: probes, metrics, intervals and label-free measures."""
