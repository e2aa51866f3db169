"""Small components, each of which an Amaranth design can use alone."""
