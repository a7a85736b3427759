"""Tables as people and their tools save them."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from ibt_core.errors import FileError
from ibt_core.io import read_cloud, table, write_cloud
from ibt_core.io.digits import format_rows
from ibt_core.io.plain_rows import parse_plain_rows

XYZ = [[1.5, -2.25, 3.125], [4.5, 5.75, -6.5], [1007.5, 8.25, 9.75]]
LABELS = [1, 0, -1]


def rows(pattern, decimal="."):
    return "".join(
        pattern.format(*(str(value).replace(".", decimal) for value in point), label, n=number, m=number + 1)
        + "\n"
        for number, (point, label) in enumerate(zip(XYZ, LABELS, strict=True))
    )


SPACES, COMMAS = rows("{} {} {} {}"), rows("{},{},{},{}")
VARIANTS = {
    "bare": SPACES,
    "runs of spaces": rows("   {}  {}\t {}    {} "),
    "uneven tabs": "1.5\t\t-2.25\t3.125\t1\n4.5\t5.75\t\t-6.5\t0\n1007.5\t8.25\t9.75\t-1\n",
    "comma and space": "x, y, z, label\n" + rows("{}, {}, {}, {}"),
    "German Excel": "\ufeffsep=;\r\nX;Y;Z;Label\r\n" + rows("{};{};{};{}\r", ",") + ";;;\r\n",
    "decimal commas and spaces": rows("{} {} {} {}", ","),
    "decimal commas and tabs": "x\ty\tz\tclass\n" + rows("{}\t{}\t{}\t{}", ","),
    "quoted decimal commas": "x,y,z,label\n" + rows('"{}","{}","{}",{}', ","),
    "thousands": "x;y;z;label\n" + rows("{};{};{};{}", ",").replace("1007", "1.007"),
    "old Mac": SPACES.replace("\n", "\r"),
    "column order": "LABEL,Z,x,Y\n" + rows("{3},{2},{0},{1}"),
    "title": "Maize scan, plot 4\nExported 2024-05-06\n\nx,y,z,label\n" + COMMAS,
    "title and no header": "Maize plot 4\n" + SPACES,
    "title of four words": "Scan of a plant\n" + SPACES,
    "numbers in the title": "origin,0,0,0\n1,2,3,4\nx,y,z,label\n" + COMMAS,
    "metadata and no header": "Scanner position: 1 2 3\n" + SPACES,
    "a long preamble": "# a remark\n" * 100 + SPACES,
    "units in the header": "X (m) Y (m) Z (m) Label\n" + SPACES,
    "a row of units": "x,y,z,label\nm,m,m,-\n" + COMMAS,
    "a row of no units": "x,y,z,label\n-,-,-,-\n" + COMMAS,
    "comments between rows": SPACES.replace("\n", "\n# remark 1 2 3\n\n", 1) + "// end\n",
    "count line": "3\n" + SPACES,
    "CloudCompare": "//X,Y,Z,Scalar field\n3\n" + rows("{},{},{},{}.000000"),
    "numpy.savetxt": "# x,y,z,label\n" + rows("{:}e+00 {}e+00 {}e+00 {}.000000000000000000e+00"),
    "pandas": ",x,y,z,label\n" + rows("{n},{},{},{},{}"),
    "pandas with no names": ",0,1,2,3\n" + rows("{n},{},{},{},{}"),
    "pandas with no names or index": "0,1,2,3\n" + COMMAS,
    "R": '"x" "y" "z" "label"\n' + rows('"{m}" {} {} {} {}'),
    "ParaView": '"label","Points:0","Points:1","Points:2"\n' + rows("{3},{0},{1},{2}"),
    "surveyor": "Point,Northing,Easting,Elevation,Code\n" + rows("P{m},{1},{0},{2},{3}"),
    "point numbers": rows("{m} {} {} {} {}"),
    "trailing separator": "x,y,z,label,\n" + rows("{},{},{},{},"),
    "empty label": "x,y,z,label\n" + COMMAS.replace(",-1\n", ",\n"),
    "header repeated": "x,y,z,label\n" + COMMAS.replace("\n", "\nx,y,z,label\n", 1),
    "total row": "x,y,z,label\n" + COMMAS + "Total,1,2,3\n",
    "a column of remarks": "x,y,z,label,remark\n" + rows('{},{},{},{},"a, ""b""\n{n}"'),
    "no final newline": SPACES.rstrip(),
}


@pytest.fixture
def read(tmp_path):
    def run(text, name="a.txt", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_cloud(tmp_path / name, **options)

    return run


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_and_writes_back_as_the_clean_table(name, read, tmp_path, predicted):
    cloud = read(VARIANTS[name])
    write_cloud(tmp_path / "b.txt", cloud, labels=predicted(3))
    for opened in (cloud, read_cloud(tmp_path / "b.txt")):
        assert opened.xyz.tolist() == XYZ
        assert opened.labels.tolist() == LABELS
    assert read_cloud(tmp_path / "b.txt", label_field="model_label").labels.tolist() == predicted(3).tolist()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_encodings(encoding, read):
    assert (
        read("Größe\nx\ty\tz\tlabel\n" + rows("{}\t{}\t{}\t{}"), encoding=encoding).labels.tolist() == LABELS
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,label\n1,2,0\n3,4,1\n", "no column for z"),
        ("x,y,z\n", "only a header"),
        ("1 2\n3 4\n", "not a table of x, y and z"),
        (SPACES + "1.5 2", "line 4 has 2 values"),
        (SPACES + "1.5", "line 4 has 1 value"),
        ("1.5 2.5 3.5\n" + SPACES, "line 1 has 3 values"),
        (SPACES.replace("5.75", "5.7x"), "line 2 has '5.7x'"),
        (SPACES.replace("-2.25", "-2.x5"), "line 1 has '-2.x5'"),
        ("x y z l\n" + SPACES.replace("1.5", "oops", 1), "line 2 has 'oops'"),
        ("x,y,z\n1,5,2,25,3,0\n4,5,6,0,7,75\n", "commas both between its columns and in its numbers"),
        ("about " + COMMAS, "line 1 has 'about 1.5'"),
        ("1000000000000\n" + SPACES, "promises 1,000,000,000,000"),
        ("nan nan nan\n" * 3, "no valid point"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(text, cause, read):
    with pytest.raises(FileError, match=cause):
        read(text)


def test_leica_scans_follow_each_other(read):
    cloud = read("2\n0 0 0 -5 1 2 3\n1 0 0 -900 4 5 60\n1\n0 1 0 12 7 8 9\n", "a.pts")
    assert (len(cloud.xyz), cloud.labels) == (3, None)
    assert cloud.rgb().tolist() == [[1, 2, 3], [4, 5, 60], [7, 8, 9]]


def test_spellings_of_a_name_are_one_part(read):
    cloud = read(
        "x,y,z,label\n" + "".join(f"0,0,0,{name}\n" for name in ("leaf", "Stem", "LEAF.", "NA", "leaf"))
    )
    assert cloud.labels.tolist() == [0, 1, 0, -1, 0]
    assert [part.name for part in cloud.parts] == ["leaf", "Stem"]


def test_rows_that_only_look_like_a_header_or_point_numbers_are_points(read):
    assert read("0 1 2\n0.5 1.5 2.5\n").xyz[0].tolist() == [0, 1, 2]
    assert read("".join(f"{n} 0.5 1.5 {n % 2}\n" for n in range(50))).xyz[49].tolist() == [49, 0.5, 1.5]


def test_a_long_table_is_known_to_be_cut_off_by_its_last_line(read, monkeypatch):
    monkeypatch.setattr(table, "LONG_BYTES", 2000)
    assert len(read(SPACES * 100 + "# end").xyz) == 300
    with pytest.raises(FileError, match="its last line has 2 values"):
        read(SPACES * 100 + "1 2")


@pytest.mark.parametrize("name", VARIANTS)
def test_the_parser_of_long_files_gives_the_same(name, read, monkeypatch):
    monkeypatch.setattr(table, "LONG_BYTES", 0)
    cloud = read(VARIANTS[name])
    assert (cloud.xyz.tolist(), cloud.labels.tolist()) == (XYZ, LABELS)


@settings(max_examples=400)
@given(
    st.lists(
        st.text("0123456789.e-+ \n", min_size=1, max_size=6) | st.floats(-1e300, 1e300).map(repr),
        min_size=2,
        max_size=2,
    )
)
def test_the_parser_of_long_files_takes_only_what_python_does(cells):
    text = " ".join(cells)
    parsed = parse_plain_rows(text.encode(), 2)
    try:
        expected = [[float(word) for word in line.split()] for line in text.splitlines()]
    except ValueError:
        expected = None
    if parsed is None:
        assert expected is None or any(len(row) != 2 for row in expected) or re.search(r"(^|\s)\+", text)
    else:
        assert parsed.tolist() == expected


@given(
    arrays.arrays("i8", (6, 3), elements=st.integers(-(10**17), 10**17) | st.integers(-9, 9)),
    st.integers(0, 9),
)
def test_fixed_decimals_are_parsed_to_the_last_bit(steps, decimals):
    cells = [[f"{step / 1000:.{decimals}f}" for step in row] for row in steps]
    parsed = parse_plain_rows("\n".join(map(", ".join, cells)).encode(), 3, ",")
    assert parsed.tobytes() == np.array([list(map(float, row)) for row in cells]).tobytes()


def test_long_whole_numbers_keep_every_digit(read):
    assert read("x,y,z,time\n0,0,0,1700000000123456789\n").fields["time"].tolist() == [1700000000123456789]


def test_a_column_that_starts_empty_is_still_read(read):
    cloud = read("x,y,z,label\n" + "0.5,1,2,\n" * 200 + "1,2,3,7\n")
    assert cloud.labels.tolist() == [-1] * 200 + [7]


def test_rows_with_no_point_may_come_first(read):
    cloud = read("x,y,z,label\n" + ",,,0\n" * 100 + "1.5,2,3,7\n" * 50)
    assert np.isfinite(cloud.xyz).all(axis=1).tolist() == [False] * 100 + [True] * 50


def test_blocks_join_and_are_previewed(read, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK_CHARACTERS", 2000)
    seen = []
    cloud = read(SPACES * 200 + "# remark\n" + SPACES * 200, preview=seen.append)
    assert cloud.xyz.tolist() == XYZ * 400 == np.concatenate(seen).tolist()
    with pytest.raises(FileError, match="line 1,201 has 2 values"):
        read(SPACES * 400 + "1 2\n")


def test_a_table_is_written_back_in_its_own_style(read, tmp_path):
    cloud = read("Plot 4\r\nZ;X;Y\r\n1,5;2;3\r\n4;5,25;6\r\n", "a.csv")
    write_cloud(tmp_path / "b.csv", cloud, labels=np.array([0, 1]))
    assert (
        tmp_path / "b.csv"
    ).read_bytes() == b"Plot 4\r\nZ;X;Y;label\r\n1,5;2,00;3,0;0\r\n4,0;5,25;6,0;1\r\n"


def test_numpy_loads_a_spaced_table_with_part_names(read, tmp_path, predicted):
    assert len(write_cloud(tmp_path / "b.xyz", read(SPACES), labels=predicted(3)).paths) == 1
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "b.xyz"), np.c_[XYZ, LABELS, predicted(3)])


def test_text_that_looks_like_a_formula_stays_text(read, tmp_path):
    write_cloud(tmp_path / "b.csv", read("x y z label\n0 0 0 =1+1\n1 0 0 leaf\n"))
    assert ",'=1+1\n" in (tmp_path / "b.csv").read_text()
    assert read_cloud(tmp_path / "b.csv").fields["label"].tolist() == ["=1+1", "leaf"]


@given(
    arrays.arrays(st.sampled_from(["f8", "f4", "i8", "u8", "i1", "u2"]).map(np.dtype), st.integers(1, 8))
    | arrays.arrays("i4", 5).map(lambda values: values / 1000)
)
def test_numbers_are_written_exactly(values):
    words = format_rows([values]).split()
    again = np.array([(float if values.dtype.kind == "f" else int)(word) for word in words], values.dtype)
    np.testing.assert_array_equal(again, values)


@given(
    points=arrays.arrays("i4", st.tuples(st.integers(1, 12), st.just(3))),
    decimals=st.integers(1, 4),
    style=st.sampled_from(
        [(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), ("  ", ",")]
    ),
    order=st.permutations(range(4)),
    title=st.sampled_from(["", "A title\n", "# 1 2 3\n\n", "\ufeff"]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    case=st.sampled_from([str.lower, str.upper]),
)
def test_any_mix_of_styles(tmp_path_factory, points, decimals, style, order, title, newline, case):
    xyz, labels = points / 10**decimals, np.abs(points[:, 0]) % 5
    lines = [[case(name) for name in ("x", "y", "z", "label")]]
    lines += [
        [*(f"{v:.{decimals}f}".replace(".", style[1]) for v in p), str(n)]
        for p, n in zip(xyz, labels, strict=True)
    ]
    path = tmp_path_factory.getbasetemp() / "styles.csv"
    path.write_bytes(
        (title + newline.join(style[0].join(line[at] for at in order) for line in lines)).encode()
    )
    cloud = read_cloud(path)
    np.testing.assert_array_equal(cloud.xyz, xyz)
    np.testing.assert_array_equal(cloud.labels, labels)
