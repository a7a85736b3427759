import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ibt_core.datasets.class_names import read_class_names
from ibt_core.errors import FileError


def read(folder, text, ids=(0, 1)):
    path = folder / "classes.txt"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return {part.id: part.name for part in read_class_names(path).parts(np.array(ids))}


@pytest.mark.parametrize(
    "text",
    [
        "stem\nleaf",
        "\ufeffstem\r\nleaf\r\n\r\n",
        "  stem \n\n leaf\t\n",
        "# my parts\nstem\nleaf\n",
        "Classes:\n- stem\n- leaf\n",
        "name\nstem\nleaf\n",
        "1. stem\n2. leaf\n",
        "stem, leaf\n",
        '"stem";;\n"leaf";;\n;;\n',
        "0 stem\n1 leaf\n",
        "1: leaf\n0: stem\n",
        "0 - stem\n1 - leaf\n",
        "stem=0\nleaf=1\n",
        "stem 0\nleaf 1\n",
        "Maize, May\n\nid;name\n0;stem\n1;leaf\n",
        "Name,ID\nstem,0.0\nleaf,1.0\n",
        "-1 unlabelled\n0 stem #aa0000\n1 leaf #00AA00\n",
        "0\tstem\tthe stalk\n1\tleaf\t\n",
    ],
)
def test_as_people_type_it(tmp_path, text):
    assert read(tmp_path, text) == {0: "stem", 1: "leaf"}


@pytest.mark.parametrize(
    "names",
    [
        ["leaf 1", "leaf 2"],
        ["stem", "leaf 1", "petal 2"],
        ["=1+1", "<b>x</b>"],
        ["3 way valve", "pipe"],
        ["épi", "葉"],
    ],
)
def test_names_stay_as_written(tmp_path, names):
    assert read(tmp_path, "\n".join(names)) == dict(enumerate(names))


def test_another_separator_inside_a_name(tmp_path):
    assert read(tmp_path, "0,stem &amp; root\n1,leaf\n") == {0: "stem &amp; root", 1: "leaf"}


def test_labels_tell_whether_a_bare_list_counts_from_one(tmp_path):
    assert read(tmp_path, "stem\nleaf", ids=(1, 2)) == {1: "stem", 2: "leaf"}
    assert read(tmp_path, "0 stem\n1 leaf", ids=(1, 2)) == {0: "stem", 1: "leaf"}
    with pytest.raises(FileError, match="lists 2 names, but the labels run from 0 to 2"):
        read(tmp_path, "stem\nleaf", ids=(0, 1, 2))
    with pytest.raises(FileError, match="may count from 0 or from 1"):
        read(tmp_path, "back\nseat\nleg\narm", ids=(1, 2, 3))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n\n", "lists no names"),
        ("id,name\n", "lists no names"),
        ("0\n1 leaf\n2 ear\n", "'0' needs an id"),
        ("stem\nstem\n", "name 'stem' twice"),
        ("0,stem\n0,leaf\n", "id 0 twice"),
        ("0 stem\n1 leaf\near\n", "'ear' needs an id"),
        ("Maize\n\nstem\nleaf\n", "whether 'Maize' is a title"),
        ("épi\nleaf".encode("cp1252"), "not UTF-8"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, text, cause):
    with pytest.raises(FileError, match=cause):
        read(tmp_path, text)


@given(st.text(st.sampled_from('ab 01\n\t,;:=#"-.\r'), max_size=30))
def test_any_text_gives_distinct_parts_or_a_message(tmp_path_factory, text):
    try:
        parts = read(tmp_path_factory.getbasetemp(), text, ids=())
    except FileError as error:
        assert error.cause
    else:
        assert parts and all(parts.values()) and len(set(parts.values())) == len(parts)
