"""Find anatomical landmarks on a 3D face in any pose, and register one scan to another with a verdict."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so `canthus --help` loads nothing heavy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
