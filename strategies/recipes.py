"""Every op's recipe."""

from opconform.strategies import copying, layout, selection, shape_values, windows
from opconform.strategies.recipe import Recipe

RECIPES: dict[str, Recipe] = {
    op: recipe
    for module in (selection, layout, copying, windows, shape_values)
    for op, recipe in module.RECIPES.items()
}
