"""How often learned rules are exactly right on large and awkward graphs."""
