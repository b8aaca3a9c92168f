"""What local units add to the default network."""
