"""Our Triplet-GMPNN beside dm-clrs's."""
