"""The lightest edges that keep a graph connected."""
