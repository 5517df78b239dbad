"""Runs each program in the manual as written. The comment after its `print` is what it prints."""

import os
import re
import sys
from pathlib import Path

import pytest

from conftest import output

MANUAL = (Path(__file__).parents[3] / "docs/python.md").read_text()
RECIPES = re.findall(r"^#+ ([^\n]+)\n(?:(?!^#).)*?^```python\n(.*?)^```", MANUAL, re.M | re.S)


def test_every_program_is_found():
    assert len(RECIPES) == MANUAL.count("```python") > 0


@pytest.mark.parametrize("program", [pytest.param(text, id=title) for title, text in RECIPES])
def test_recipe(cluster, client, program):
    (cluster.folder / "recipe.py").write_text(program)
    recipe = cluster.spawn(os.environ.get("RECIPE_PYTHON", sys.executable), "recipe.py")
    assert output(recipe) == re.findall(r"print\(.*\)  # (.*)", program) != []
    assert client.locks() == []
