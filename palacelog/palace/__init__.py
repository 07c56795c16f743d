"""`Palace`, the one facade, with a module for each family of use cases."""
