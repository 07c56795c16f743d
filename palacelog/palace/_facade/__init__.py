"""The methods of `Palace`, a class for each family. They load no heavy library on import."""
