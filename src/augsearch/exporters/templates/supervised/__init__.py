"""What exports for supervised training add: the run's letterbox and, in torchvision, masks."""
