import re

from spareparts.files import project_root
from spareparts.heads.inventory import all_heads


def run_example(number):
    page = (project_root() / "book" / "guide" / "heads-library.md").read_text(encoding="utf-8")
    names = {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[number], names)
    return names


def test_the_guides_example_halves_a_model():
    names = run_example(0)
    assert len(names["translations"]) == len(all_heads(names["unpruned"])) == 36
    assert len(all_heads(names["pruned"])) == 18


def test_the_guides_language_model_loses_a_key_value_head():
    names = run_example(3)
    assert [a.k_proj.out_features for a in names["llama"].attentions().values()] == [8, 16, 16]
    assert len(names["losses"]) == len(names["continuations"]) == 2


def test_the_guides_refit_halves_a_language_model():
    names = run_example(2)
    assert 2 * len(all_heads(names["pruned"])) == len(names["order"]) == 12
