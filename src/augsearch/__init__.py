"""Search for a self-supervised augmentation policy, and learn whether it is really better."""

import lazy_loader

# The public names stand in __init__.pyi, and load on first use so that the command starts without torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
