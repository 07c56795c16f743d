"""The tools, a module for each family. A docstring is what a model reads, and costs it tokens."""
