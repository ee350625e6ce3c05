import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spareparts.errors import UserError
from spareparts.heads import KINDS, Head, parse_heads

heads = st.builds(Head, st.sampled_from(KINDS), st.integers(1, 99), st.integers(1, 99))


def test_names_are_read_in_order_and_once():
    found = parse_heads("cross.3.1, enc.1.8,cross.3.1")
    assert found == [Head("cross", 3, 1), Head("enc", 1, 8)]
    assert str(found[0]) == "cross.3.1"
    assert parse_heads(" ") == []


@given(st.lists(heads, unique=True))
def test_what_is_printed_reads_back(some):
    assert parse_heads(",".join(map(str, some))) == some


@pytest.mark.parametrize("text", ["enc.1", "enc.1.2.3", "enc.-1.2", "enc.1.x", "enc.1.1,", "1.2"])
def test_a_malformed_name_is_shown_the_form(text):
    with pytest.raises(UserError, match=r"KIND\.LAYER\.HEAD"):
        parse_heads(text)


def test_an_unknown_kind_is_shown_the_kinds():
    with pytest.raises(UserError, match="enc, dec, cross, mixed"):
        parse_heads("encoder.1.1")


def test_names_need_no_torch():
    code = "import sys, spareparts.heads; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
