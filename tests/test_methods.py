import subprocess
import sys

import pytest
from pydantic import TypeAdapter

from spareparts.errors import UserError
from spareparts.groupreduce import EXTENDED, GroupReduce, Method, Pruning, Quantisation, Svd
from spareparts.records.keys import essentials


@pytest.mark.parametrize("method", [EXTENDED, Svd(), Pruning(), Quantisation(per="matrix", bits=3)])
def test_settings_are_hashable_and_read_back_from_json(method):
    again = TypeAdapter(Method).validate_json(method.model_dump_json())
    assert {again} == {method}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"bits": 9}, "bits=9"),
        ({"blocks": 0}, "blocks=0"),
        ({"blokcs": 3}, "blokcs=3"),
        ({"bits": "chosen"}, 'needs ranks="error"'),
    ],
)
def test_bad_settings_are_refused_by_name(fields, cause):
    with pytest.raises(UserError, match=cause):
        GroupReduce(**fields)
    with pytest.raises(UserError, match=cause):
        GroupReduce().but(**fields)


def test_methods_at_their_defaults_differ_in_a_key():
    assert [essentials(Svd()), essentials(Pruning())] == [{"name": "svd"}, {"name": "pruning"}]


def test_naming_a_method_imports_no_torch():
    code = "import sys, spareparts.groupreduce; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
