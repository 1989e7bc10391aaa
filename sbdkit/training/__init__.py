"""Recipes, and the one loop that trains every network from them."""

from sbdkit.core.optional import optional_imports

with optional_imports():
    from sbdkit.training.loop import train
    from sbdkit.training.recipe import Recipe, load_recipe

__all__ = ["Recipe", "load_recipe", "train"]
