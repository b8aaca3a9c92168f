"""The encode-process-decode network and its training, in JAX, Haiku and optax."""

import lazy_loader

# `nge.processors` looks for it here.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["processors"])
