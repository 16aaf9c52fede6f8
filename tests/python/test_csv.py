"""CSV files as people save them."""

import gzip
import warnings

import numpy as np
import pytest
from support import assert_close, in_every_mode, run_in

import tideflow as tf

CLEAN = "age,größe,pay,label\n34,1.75,52000.5,1\n51,1.625,1200.25,0\n29,1.5,-3.5,1\n"
FEATURES = [[34, 1.75, 52000.5], [51, 1.625, 1200.25], [29, 1.5, -3.5]]
LABELS = [1, 0, 1]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


SAVED = {
    "clean": CLEAN,
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("52000", "52.000").replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace("52000", "52\u00a0000"),
    "thousands commas": CLEAN.replace("52000.5", '"52,000.5"'),
    "quoted decimal commas": each_line(lambda s: '"' + s.replace(";", '","') + '"', SEMICOLONS),
    "bars": CLEAN.replace(",", "|"),
    "spaces": each_line(lambda line: " " + line.replace(",", " , ") + " "),
    "spaces around quotes": each_line(lambda line: ' "' + line.replace(",", '" , "') + '" '),
    "capitals": CLEAN.upper(),
    "other spellings": CLEAN.replace("-3.5", "\u22123.5").replace("34", "+3.4E1"),
    "title": "Staff, by age\n\n" + CLEAN,
    "title with a quote": '"Best" staff\n' + CLEAN,
    "padded title": "Staff;;;\n;;;\n" + SEMICOLONS,
    "export details": "Exported,2024-01-31\nRows,3\n" + CLEAN,
    "sep line": "sep=;\r\n" + SEMICOLONS,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "trailing separator": each_line(lambda line: line + ","),
    "trailing separator in data": CLEAN.replace("1\n", "1,\n").replace("0\n", "0,\n"),
    "name over two lines": CLEAN.replace("pay", '"pay,\r\n""net"""'),
}


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return save


def rows(dataset):
    return [[part.numpy() for part in row] for row in dataset]


@pytest.mark.parametrize("contents", SAVED.values(), ids=SAVED)
def test_every_reader_takes_a_saved_file_as_the_clean_one(saved, contents):
    path = saved(contents)
    for label in ("label", 3, -1):
        assert_close(tf.data.read_csv(path, label=label), [FEATURES, LABELS], 0)
    (batch,) = tf.data.stream_csv(path, label="label").batch(8)
    assert_close(batch, [FEATURES, LABELS], 0)
    records = tf.data.experimental.CsvDataset(path, [tf.float32] * 3 + [tf.int32], header=True)
    assert rows(records) == [[*row, label] for row, label in zip(FEATURES, LABELS, strict=True)]


@pytest.mark.parametrize("margin", [["", 0, 1, 2], ['""', '"1"', '"2"', '"3"'], [""] * 4])
def test_row_numbers_and_a_blank_margin_are_no_feature(saved, margin):
    cells = iter(margin)
    path = saved(each_line(lambda line: f"{next(cells)},{line}"))
    with pytest.warns(UserWarning, match="column 1 has no name"):
        assert_close(tf.data.read_csv(path, label="label"), [FEATURES, LABELS], 0)
    (batch,) = tf.data.stream_csv(path, label="label").batch(8)
    assert_close(batch, [FEATURES, LABELS], 0)


def test_columns_are_chosen_by_name_or_position(saved):
    table = tf.data.read_csv(saved(CLEAN), "AGE", columns=["GRÖßE", -2], label_dtype=tf.int64)
    assert (table.columns, table.classes) == (["größe", "pay"], [])
    assert_close(table.features, np.array(FEATURES)[:, 1:], 0)
    assert (table.labels.dtype, table.labels.numpy().tolist()) == (tf.int64, [34, 51, 29])
    features, labels = tf.data.read_csv(saved("0.1,2\n3,4\n"), dtype=tf.float64)
    assert (features.numpy().tolist(), labels) == ([[0.1, 2], [3, 4]], None)


@pytest.mark.parametrize(
    ("labels", "options", "classes", "numbers"),
    [
        (["yes", "No", " YES"], {}, ["No", "yes"], [1, 0, 1]),
        (["true", "true"], {}, ["false", "true"], [1, 1]),
        (["M", "B", "M"], {}, ["B", "M"], [1, 0, 1]),
        (["M", "B"], {"classes": ["m", "x", "b"]}, ["m", "x", "b"], [0, 2]),
        (["caf\u00e9", "tea", "CAFE\u0301"], {}, ["caf\u00e9", "tea"], [0, 1, 0]),
        (["A", "a", "b"], {"classes": ["a", "A", "B"]}, ["a", "A", "B"], [1, 0, 2]),
        (["1", "3+"], {"classes": ["1", "3+"]}, ["1", "3+"], [0, 1]),
    ],
)
def test_text_labels_become_classes(saved, labels, options, classes, numbers):
    path = saved("x,y\n" + "".join(f"7,{label}\n" for label in labels))
    table = tf.data.read_csv(path, label="y", **options)
    assert (table.classes, table.labels.numpy().tolist()) == (classes, numbers)
    stream = tf.data.stream_csv(path, label="y", **options)
    assert (stream.classes, [label for _, label in rows(stream)]) == (classes, numbers)


@pytest.mark.parametrize(
    ("contents", "options", "expected"),
    [
        ("a,b\n1,\n,4\n", {"defaults": -1}, [[1, -1], [-1, 4]]),
        ("a,b\n1,?\n,4\n", {"defaults": {"A": 7, 1: 8}, "na_values": "?"}, [[1, 8], [7, 4]]),
        ("a,b\n1,2\n,\n", {"defaults": 0, "keep_empty_rows": True}, [[1, 2], [0, 0]]),
        ("a,b\nNaN,-inf\n", {"defaults": 7, "na_values": "NaN"}, [[7, -np.inf]]),
        ("a,b\nTrue,2\nno,4\n", {}, [[1, 2], [0, 4]]),
        ("1,5;2,5\n3,5;4\n", {}, [[1.5, 2.5], [3.5, 4]]),
        ("a,b\n1.125,2\n", {}, [[1.125, 2]]),
        ("a;b\n1.125;2\n3;0.5\n", {}, [[1.125, 2], [3, 0.5]]),
        (
            "a;b\n1,125;2\n" + "3;4\n" * 200 + "3;0,5\n",
            {},
            [[1.125, 2]] + [[3, 4]] * 200 + [[3, 0.5]],
        ),
        ("a;b\n1.125;2\n3;1.000,5\n", {}, [[1125, 2], [3, 1000.5]]),
        ("a;b\n1.125;2\n", {"decimal": ","}, [[1125, 2]]),
        ("a;b\n1.125;2\n", {"decimal": "."}, [[1.125, 2]]),
        ("x\n1,5\n2,5\n", {"decimal": ",", "delimiter": ";"}, [[1.5], [2.5]]),
        ("0,1,2\n0.5,3,4\n", {"header": True}, [[0.5, 3, 4]]),
        ("2024\na,b\n1,2\n", {"skip_rows": 1}, [[1, 2]]),
        ("a,b\nkg,m\n1,2\n", {"skip_rows": 2}, [[1, 2]]),
        ("a,a\n1,2\n", {"column_names": ["a", "b"], "columns": ["b"]}, [[2]]),
        ("id,tags,n\n1,a;b,2\n3,c;d,4\n", {"columns": ["id", "n"]}, [[1, 2], [3, 4]]),
        ("a,b\n12.0,1e3\n", {"dtype": tf.int32}, [[12, 1000]]),
        ("é,b\n1,2\n".encode("cp1252"), {"columns": "É", "encoding": "cp1252"}, [[1]]),
    ],
)
def test_the_file_or_an_option_settles_it(saved, contents, options, expected):
    assert tf.data.read_csv(saved(contents), **options).features.numpy().tolist() == expected


@pytest.mark.parametrize(
    ("contents", "options", "words"),
    [
        ("a,b\n1,2\n\n3,oops\n", {}, r'line 4, column 2 \("b"\): "oops" is not a number'),
        ("a,b\n1,2\n3,4x\n", {"defaults": 0}, "line 3, column 2"),
        ("a,b\n1,2\n3,yes\n", {}, "line 3, column 2"),
        ("a,b\n1,2\n,4\n", {}, "line 3, column 1.*empty.*default"),
        ("a,b\n1,\n", {"label": "b", "defaults": 0}, "line 2, column 2.*empty"),
        ("a,b\n1,n/a\n", {}, "line 2, column 2.*na_values"),
        ("a,b\n1,NaN\n", {"defaults": 0}, "line 2, column 2.*na_values"),
        ("a,b\n1,nan\n", {"label": "b"}, "line 2, column 2.*na_values"),
        ("a,b\n1,1e50\n", {}, "line 2, column 2.*float32"),
        ("a,b\n1,2.5\n", {"dtype": tf.int32}, "line 2, column 2.*int32"),
        ("a,b\n1,300\n", {"dtype": tf.uint8}, "line 2, column 2.*uint8"),
        ('a,b\n"1,234",2.5\n', {}, "line 2, column 1.*1234 or 1.234.*decimal="),
        ("a;b\n1;1,234\n", {}, "line 2, column 2.*decimal="),
        ("a;b\n1,5;1.234\n", {}, "line 2, column 2.*decimal="),
        ("a\tb\n1\t1.234\n", {}, "line 2, column 2.*decimal="),
        ("a;b\n1,5;2\n3;4.5\n", {}, "line 3, column 2.*of line 2"),
        ("a;b\n1;12,34,5\n", {}, "line 2, column 2"),
        ("a,b\n1,2\n3\n4,5\n", {"defaults": 0}, "line 3, column 2.*1 cells"),
        ("a,b\n1,2\n3,4\n5,6,7\n", {}, "line 4, column 3.*3 cells"),
        ("a,b\n1,2\n3,4\n5,6,\n", {}, "line 4, column 3.*3 cells"),
        ("x\n1,5\n2,5\n", {}, "line [12], column.*skip_rows"),
        ("2024\na,b\n1,2\n", {}, "line [12], column.*skip_rows"),
        ("Title\nx\n1\n2\n", {}, "line 2, column 1.*skip_rows"),
        ("a,b\nkg,m\n1,2\n", {}, "line 2, column 1.*skip_rows"),
        ("1,oops\n2,3\n", {}, "line 1, column 2.*header"),
        ("0,1,2\n0.5,3,4\n", {}, "line 1, column 1.*header"),
        ("a,b;c\n", {}, "line 1.*delimiter"),
        ("a,a,y\n1,2,3\n", {"label": "y"}, "line 1, column 2.*column_names"),
        ("Y,a,y\n1,2,3\n", {"label": " y"}, "line 1, column 3.*position"),
        ("a,b\n1,2\n", {"label": "c"}, 'line 1.*"c".*"a", "b"'),
        ("a,b\n1,2\n", {"label": 2}, "line 1.*position 2"),
        ('a,b\n1,2\n3,"4\n5,6\n', {}, "line 3, column 2.*never closed"),
        ('t,b\n"x\ny",z\n', {"columns": ["b"]}, "line 3, column 2"),
        ("a,y\n1,yes\n2,n/a\n", {"label": "y"}, "line 3, column 2.*classes"),
        ("a,y\n1,yes\n2,Yes.\n", {"label": "y"}, "line 3, column 2.*slip.*classes"),
        ("a,y\n1,yes\n2,\uff59\uff45\uff53\n", {"label": "y"}, "line 3, column 2.*slip"),
        ("a,y\n1,yes\n2,yes\u200b\n", {"label": "y"}, "line 3, column 2.*slip"),
        ("a,y\n1,yes\n2,true\n", {"label": "y"}, "line 3, column 2.*slip"),
        ("a,y\n1,New York\n2,New \u00a0York\n", {"label": "y"}, "line 3, column 2.*slip"),
        ("a,y\n1,a\n2,A\n", {"label": "y"}, "line 3, column 2.*classes"),
        ('a,y\n1,yes\n2," "\n', {"label": "y"}, "line 3, column 2"),
        (",a,y\n7,1,0\n3,2,1\n", {"label": "y"}, "line 1, column 1.*no name.*columns"),
        ("1.5 2 0\n3 4 1\n", {"label": -1}, "line 1, column 1.*delimiter"),
        ("0,1,2\n5,3,1\n", {}, "line 1, column 1.*header"),
        ("0,1,y\n5.5,3,a\n", {"label": -1}, "line 1, column 1.*header"),
        ("a,b\n1,2\n\na,y\n3,4\n", {"label": "y"}, 'line 1.*"y"'),
        ("a,y\n1,0\n2,one\n", {"label": "y"}, "line 3, column 2"),
        ("a,y\n1,yes\n", {"label": "y", "classes": ["a", "b"]}, "line 2, column 2.*classes"),
        ("é,b\n1,2\n".encode("cp1252"), {"label": "é"}, "encoding"),
        ("a,b\n1,2\n".encode("utf-16-le"), {}, "encoding"),
        ("a,b\n1,2\n".encode("utf-16")[:-1], {}, "line 2.*within a character"),
        (gzip.compress(CLEAN.encode())[:-12], {}, "cut short"),
        (b"PK\x03\x04" + bytes(30), {}, "xlsx"),
        ("<!DOCTYPE html>\n", {}, "web page"),
        ("\n", {}, "empty"),
    ],
)
def test_what_is_bad_or_ambiguous_is_an_error_that_says_where(saved, contents, options, words):
    path = saved(contents)
    with pytest.raises(tf.errors.OpError, match=f"table.csv.*{words}"):
        tf.data.read_csv(path, **options)
    with pytest.raises(tf.errors.OpError, match=f"table.csv.*{words}"):
        list(tf.data.stream_csv(path, **options))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sep": ";"}, "sep"),
        ({"header": 0}, "header"),
        ({"delimiter": "::"}, "delimiter"),
        ({"decimal": "x"}, "decimal"),
        ({"encoding": "klingon"}, "klingon"),
        ({"dtype": tf.string}, "numeric"),
        ({"defaults": 0.5, "dtype": tf.int32}, "0.5"),
        ({"label": "age", "columns": ["age"]}, "columns"),
    ],
)
def test_a_bad_option_is_named(saved, options, words):
    with pytest.raises(ValueError, match=words):
        tf.data.read_csv(saved(CLEAN), **options)


def test_a_table_needs_rows(saved):
    with pytest.raises(ValueError, match="no rows"):
        tf.data.read_csv(saved("a,b\n"))


def test_a_title_above_text_is_not_taken_for_the_header(saved):
    path = saved("Reviews,\ntext,mood\nfine,good\n")
    with pytest.raises(ValueError, match=r"line 1.*skip_rows"):
        list(tf.data.CsvDataset(path, ["", ""], header=True))
    for options in ({"skip_rows": 1}, {"select_cols": ["text", "mood"]}):
        dataset = tf.data.CsvDataset(path, ["", ""], header=True, **options)
        assert rows(dataset) == [[b"fine", b"good"]]


def test_cells_and_characters_may_straddle_buffers(saved):
    texts = [f'é😀"\n,{"x" * (i % 50)}' for i in range(5000)]
    contents = "".join('{},"{}"\r\n'.format(i, t.replace('"', '""')) for i, t in enumerate(texts))
    path = saved(gzip.compress(contents.encode("utf-16")))
    ((numbers, read),) = rows(tf.data.CsvDataset(path, [tf.int32, tf.string]).batch(9999))
    assert (numbers.tolist(), [text.decode() for text in read]) == (list(range(5000)), texts)


def test_rows_before_a_bad_one_are_delivered(saved):
    iterator = iter(tf.data.stream_csv(saved("a,b\n1,2\n3,x\n")))
    assert next(iterator).numpy().tolist() == [1, 2]
    with pytest.raises(ValueError, match="line 3"):
        next(iterator)


def test_files_may_differ_in_the_order_of_their_columns(saved):
    paths = [saved("a,b\n1,2\n", "one.csv"), saved("B;A\n4;3\n", "two.csv")]
    dataset = tf.data.CsvDataset(paths, [0, 0], header=True, select_cols=["a", "b"])
    assert rows(dataset) == [[1, 2], [3, 4]]


def test_skipping_a_row_that_could_be_all_defaults_warns(saved):
    path = saved("1,2\n,\n")
    with pytest.warns(UserWarning, match="keep_empty_rows"):
        assert rows(tf.data.CsvDataset(path, [9, 9])) == [[1, 2]]
    with warnings.catch_warnings(action="error"):
        assert rows(tf.data.CsvDataset(path, [9, 9], keep_empty_rows=True)) == [[1, 2], [9, 9]]


def test_shuffled_batches_hold_every_row_of_every_file(saved):
    for part in range(3):
        folder = saved(f"x,y\n{2 * part},a\n{2 * part + 1},b\n", f"{part}.csv").parent
    batches = tf.data.experimental.make_csv_dataset(folder / "*.csv", 6, label_name="Y")
    for features, _ in batches.take(2):
        assert sorted(features["x"].numpy()) == list(range(6))


@in_every_mode
def test_decode_csv(mode):
    def decode(lines):
        return tf.io.decode_csv(lines, [tf.int32, 0.5, "none"])

    parts = run_in(mode, decode, ['1,,"a,b"', "+2, 1e1,"])
    assert [part.numpy().tolist() for part in parts] == [[1, 2], [0.5, 10], [b"a,b", b"none"]]
    for line, words in [("1,2", "2 cells"), (",1,a", "column 1.*empty"), ("1,x,a", "column 2")]:
        with pytest.raises(ValueError, match=words):
            run_in(mode, decode, [line])
