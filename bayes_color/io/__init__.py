"""Reading and writing: files, bags and messages."""

import lazy_loader

# Loaded on first use, so that a node imports only the stages that it runs. The stub lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
