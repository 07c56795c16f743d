"""Palace, the one public facade, with a module for each family of use cases."""
