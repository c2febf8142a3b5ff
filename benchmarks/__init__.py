"""Time streaming against shell recipes, and each of its features against itself."""
