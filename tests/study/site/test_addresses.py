import json

import pytest

from spareparts.errors import UserError
from spareparts.files import write_text
from spareparts.study.site.addresses import BASE_URL, VERSION, Address

TOP = "https://example.org/book"


def test_an_address_is_given_and_never_made_up(tmp_path, monkeypatch):
    monkeypatch.delenv(BASE_URL, raising=False)
    assert Address.of("", tmp_path).locate("a.html#b", "b.json", tmp_path) == ("", False)
    assert Address.of(f"{TOP}/", tmp_path).base == f"{TOP}/"
    monkeypatch.setenv(BASE_URL, f"{TOP}/{VERSION}")
    found = Address.of(TOP, tmp_path).locate("a.html#b", "b.json", tmp_path)
    assert found == (f"{TOP}/{VERSION}/a.html#b", True)
    monkeypatch.setenv(BASE_URL, "example.org")
    with pytest.raises(UserError, match="must start with https://"):
        Address.of("", tmp_path)


def test_a_link_leads_into_the_versions_folder_only_while_that_has_the_same_results(tmp_path):
    def write(folder, number):
        write_text(tmp_path / folder / "b.json", json.dumps({"records_hash": "", "data": [number]}))
        return Address(f"{TOP}/", tmp_path).locate("a.html", "b.json", tmp_path / "built")

    assert write("built", 1) == (f"{TOP}/a.html", False)
    assert write(VERSION, 1) == (f"{TOP}/{VERSION}/a.html", True)
    assert write("built", 2) == (f"{TOP}/a.html", False)
