from hypothesis import given
from hypothesis import strategies as st

from sbdkit.core.csv_text import csv_text, protect, unprotect


def test_text_is_protected_and_numbers_are_not():
    assert csv_text([["=1+1", "-abc", "a,b", -3, None, "it's"]]) == "'=1+1,'-abc,\"a,b\",-3,,it's\n"


@given(st.text("'=+-@\t\ra"))
def test_protection_is_undone_exactly(text):
    assert not protect(text).startswith(tuple("=+-@\t\r"))
    assert unprotect(protect(text)) == text
