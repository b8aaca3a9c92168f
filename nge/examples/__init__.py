"""The commands. They are the only modules with flags, and use nothing but the public API."""
