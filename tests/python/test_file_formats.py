"""Text, NumPy, image and TFRecord files, against NumPy, Pillow and Python's own readers."""

import contextlib
import copy
import gzip
import io
import os
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import assert_close, in_every_mode, run_in

import tideflow as tf

TEXT = "één\n\n two \nthree\n"


def elements(dataset):
    return list(dataset.as_numpy_iterator())


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        (TEXT.encode(), {}),
        (TEXT.rstrip().encode("utf-8-sig"), {}),
        (TEXT.replace("\n", "\r\n").encode("utf-16"), {}),
        (TEXT.replace("\n", "\r").encode(), {}),
        (TEXT.replace("th", "t\rh").encode(), {}),
        (TEXT.encode("cp1252"), {"encoding": "windows-1252"}),
        (gzip.compress(TEXT[:6].encode()) + gzip.compress(TEXT[6:].encode()), {}),
        (zlib.compress(TEXT.encode()), {"compression_type": "ZLIB"}),
    ],
)
def test_text_lines(tmp_path, contents, options):
    (tmp_path / "text").write_bytes(contents)
    lines = elements(tf.data.TextLineDataset(tmp_path / "text", **options))
    assert [line.decode() for line in lines] == TEXT.splitlines()


def test_files_are_named_in_any_way(tmp_path):
    names = [str(tmp_path / name) for name in "ab"]
    for name, contents in zip(names, [b"\xff" * 70000, b"b"], strict=True):
        Path(name).write_bytes(contents)
    listed = tf.data.Dataset.list_files(tmp_path / "*", shuffle=False)
    datasets = [
        tf.data.TextLineDataset(f) for f in (names, np.array(names), tf.constant(names), listed)
    ]
    for dataset in [*datasets, listed.interleave(tf.data.TextLineDataset)]:
        assert elements(dataset) == [b"\xff" * 70000, b"b"]
    with pytest.raises(FileNotFoundError, match="absent"):
        elements(tf.data.TextLineDataset(tmp_path / "absent"))


def test_gfile(tmp_path):
    gfile = tf.io.gfile
    for _ in range(2):
        gfile.makedirs(tmp_path / "a/b")
    with gfile.GFile(tmp_path / "a/text", "w") as file:
        file.write("é\r\n")
    assert (tmp_path / "a/text").read_bytes() == "é\r\n".encode()
    assert gfile.glob([tmp_path / "a/*"]) == [str(tmp_path / "a" / name) for name in ("b", "text")]


def test_fixed_length_records(tmp_path):
    (tmp_path / "records").write_bytes(b"HaabbFFF")
    assert elements(tf.data.FixedLengthRecordDataset(tmp_path / "records", 2, 1, 3)) == [
        b"aa",
        b"bb",
    ]
    with pytest.raises(tf.errors.DataLossError, match=r"records.*cut short"):
        elements(tf.data.FixedLengthRecordDataset(tmp_path / "records", 3))


NUMBERS = np.arange(-12, 12).reshape(4, 3, 2)
ARRAYS = [
    *((NUMBERS * 5).astype(order + t) for t in ("i1", "i2", "i4", "i8") for order in "<>"),
    *((NUMBERS + 200).astype(order + t) for t in ("u1", "u2", "u4", "u8") for order in "<>"),
    *((NUMBERS / 7).astype(order + t) for t in ("f2", "f4", "f8") for order in "<>"),
    np.array([6e-8, -np.inf, np.nan, 65504], np.float16),
    np.asfortranarray(NUMBERS),
    NUMBERS > 0,
    np.zeros((0, 3)),
    np.zeros((3, 0)),
    np.array([[b"a\0b", b""], [b"\xff", b"d"]]).T,
]


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: f"{array.dtype.str}{array.shape}")
def test_arrays_go_to_and_from_numpy(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.savez_compressed(tmp_path / "a.npz", x=array, n=np.arange(len(array)))
    tensor = tf.io.read_npy(tmp_path / "a.npy")
    tf.io.write_npy(tmp_path / "b.npy", tensor)
    tf.io.write_npz(tmp_path / "b.npz", {"x": tensor}, compress=array.ndim > 2)
    with np.load(tmp_path / "b.npz") as archive:
        written = [np.load(tmp_path / "b.npy"), archive["x"]]
    for read in (tensor, tf.io.read_npz(tmp_path / "a.npz")["x"], *written):
        assert read.shape == array.shape
        np.testing.assert_array_equal(np.asarray(read), array)

    rows = tf.data.stream_npy(tmp_path / "a.npy")
    assert len(rows) == len(array)
    np.testing.assert_equal(elements(rows), list(array))
    batches = elements(tf.data.stream_npz(tmp_path / "a.npz").skip(1).batch(2))
    np.testing.assert_equal([b["x"] for b in batches], [array[b["n"]] for b in batches])
    assert [n for batch in batches for n in batch["n"]] == list(range(1, len(array)))


def test_scalars_and_unicode_arrays(tmp_path):
    np.savez(tmp_path / "a.npz", one=2.5, words=np.array(["é😀", ""], ">U3"))
    arrays = tf.io.read_npz(tmp_path / "a.npz")
    assert (arrays["one"].shape, float(arrays["one"])) == ((), 2.5)
    assert arrays["words"].numpy().tolist() == ["é😀".encode(), b""]
    with pytest.raises(FileNotFoundError, match=r'"two".*"one" "words"'):
        tf.io.read_npz(tmp_path / "a.npz", ["two"])


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (npy(np.array([{}])), "pickled"),
        (npy(np.zeros(2, "f4,i4")), "records"),
        (npy(np.zeros(2, complex)), "c16"),
        (npy(np.array([2**63], np.uint64)), "does not fit"),
        (npy(NUMBERS)[:-1], "cut short"),
        (npy(NUMBERS)[:40], "cut short in its header"),
        (npy(NUMBERS) * 2, "longer"),
        (npy(NUMBERS).replace(b"(4, 3, 2), }" + b" " * 9, b"(4000000000, 3, 2), }"), "cut short"),
        (b"a,b\n1,2\n", "another format"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_array_is_an_error(tmp_path, contents, words):
    (tmp_path / "a.npy").write_bytes(contents)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("x.npy", contents)
    with pytest.raises(tf.errors.DataLossError, match=f"a.npy.*{words}"):
        tf.io.read_npy(tmp_path / "a.npy")
    with pytest.raises(tf.errors.DataLossError, match=f"x.npy.*a.npz.*{words}"):
        tf.io.read_npz(tmp_path / "a.npz")


def test_no_damage_to_packed_numbers_goes_unnoticed(tmp_path):
    path, array = tmp_path / "a.npz", np.arange(60, dtype=np.float32)
    np.savez_compressed(path, x=array)
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with contextlib.suppress(tf.errors.DataLossError):
            for read in tf.io.read_npz(path).values():
                assert_close(read, array, 0)


def test_a_damaged_archive_is_an_error(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.full(9, 7, np.uint8))
    whole = (tmp_path / "a.npz").read_bytes()
    for contents in (whole[:-30], whole.replace(b"\7\7\7", b"\7\6\7")):
        (tmp_path / "a.npz").write_bytes(contents)
        with pytest.raises(tf.errors.DataLossError, match=r"a\.npz.*damaged"):
            elements(tf.data.stream_npz(tmp_path / "a.npz"))


PIXELS = np.random.default_rng(0).integers(256, size=(9, 11, 4), dtype=np.uint8)


def saved_image(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def png_of(width, height, depth, colour, interlace, rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBxxB", width, height, depth, colour, interlace)
    data = b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(data) + chunk(b"IEND")


@pytest.mark.parametrize("kind", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_png_as_pillow_reads_it(kind):
    contents = saved_image(Image.fromarray(PIXELS).convert(kind))
    for channels, wanted in enumerate(["L", "LA", "RGB", "RGBA"], 1):
        expected = np.atleast_3d(Image.open(io.BytesIO(contents)).convert("RGBA").convert(wanted))
        pixels = tf.io.decode_png(contents, channels).numpy()
        np.testing.assert_allclose(pixels.astype(int), expected, atol=int(channels < 3))
        written = Image.open(io.BytesIO(tf.image.encode_png(pixels).numpy()))
        np.testing.assert_array_equal(np.atleast_3d(written), pixels)


def test_interlaced_and_deep_png():
    interlaced = png_of(2, 2, 8, 0, 1, [b"\1", b"\2", b"\3\4"])
    assert tf.io.decode_png(interlaced).numpy().tolist() == [[[1], [2]], [[3], [4]]]
    deep = png_of(2, 1, 16, 0, 0, [b"\x12\x34\xff\xff"])
    assert tf.io.decode_png(deep).numpy().tolist() == [[[0x12], [255]]]
    assert_close(tf.io.decode_image(deep, dtype=tf.float32), [[[0x1234 / 65535], [1]]], 1e-7)


@pytest.mark.parametrize(
    ("kind", "options"), [("L", {}), ("RGB", {"progressive": True}), ("CMYK", {})]
)
def test_jpeg_as_pillow_reads_it(kind, options):
    contents = saved_image(Image.fromarray(PIXELS).convert(kind), "JPEG", **options)
    pixels = tf.io.decode_jpeg(contents, 3, dct_method="INTEGER_ACCURATE").numpy()
    expected = np.array(Image.open(io.BytesIO(contents)).convert("RGB"))
    np.testing.assert_allclose(pixels.astype(int), expected, atol=1)


PNG = saved_image(Image.fromarray(PIXELS))
JPEG = saved_image(Image.fromarray(PIXELS[..., :3]), "JPEG")


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (PNG[:-40], "cut short"),
        (PNG[:99] + b"oops" + PNG[103:], "not valid"),
        (png_of(900000, 900000, 8, 6, 0, []), "cannot hold"),
        (JPEG[:-40], "cut short"),
        (JPEG.replace(struct.pack(">HH", 9, 11), struct.pack(">HH", 65000, 65000)), "cannot hold"),
        (saved_image(Image.fromarray(PIXELS), "GIF"), "GIF"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_image_is_an_error(tmp_path, contents, words):
    with pytest.raises(tf.errors.InvalidArgumentError, match=words):
        tf.io.decode_image(contents)
    (tmp_path / "photo").write_bytes(contents)
    with pytest.raises(tf.errors.DataLossError, match=f"photo.*{words}"):
        tf.io.read_image(tmp_path / "photo")


@in_every_mode
def test_files_and_images_are_ops(tmp_path, mode):
    def through_a_file(path, pixels):
        tf.io.write_file(path, tf.io.encode_png(pixels))
        return tf.io.decode_png(tf.io.read_file(path), channels=3)[::-1]

    assert_close(run_in(mode, through_a_file, str(tmp_path / "a"), PIXELS), PIXELS[::-1, :, :3], 0)


def test_the_subsets_of_an_image_folder_share_no_image(tmp_path):
    for shade in range(10):
        tf.io.write_file(
            tmp_path / "ab"[shade % 2] / f"{shade}.PNG",
            tf.io.encode_png(np.full((3, shade + 1, 1), shade, np.uint8)),
        )
    (tmp_path / "a/._0.png").write_bytes(b"left by macOS")
    read = tf.keras.utils.image_dataset_from_directory
    options = {"image_size": (2, 2), "validation_split": 0.3, "batch_size": None, "verbose": False}
    parts = [read(tmp_path, subset=name, seed=1, **options) for name in ("training", "validation")]
    shades = [[(round(x.mean()), y) for x, y in elements(part)] for part in parts]
    assert sorted(shades[0] + shades[1]) == [(shade, shade % 2) for shade in range(10)]
    assert [int(Path(path).stem) for path in parts[1].file_paths] == [s for s, _ in shades[1]]
    assert len(shades[1]) == 3
    with pytest.raises(ValueError, match="seed"):
        read(tmp_path, subset="training", **options)
    with pytest.raises(ValueError, match="crop_to_aspect_ratio"):
        read(tmp_path, crop_to_aspect_ratio=True)


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_a_torn_record_is_data_loss(tmp_path, compression):
    path = tmp_path / "records"
    records = [b"first", b"", np.random.default_rng(0).bytes(300000)]
    for _ in range(2):
        with tf.io.TFRecordWriter(path, compression) as writer:
            for record in records:
                writer.write(record)
    assert elements(tf.data.TFRecordDataset(path, compression)) == records
    with pytest.raises(tf.errors.DataLossError, match=r"records.*compression_type"):
        elements(tf.data.TFRecordDataset(path, "" if compression else "GZIP"))

    whole = path.read_bytes()
    for contents in (whole[:-1000], whole[:9000] + b"oops" + whole[9004:]):
        path.write_bytes(contents)
        iterator = tf.data.TFRecordDataset(path, compression).as_numpy_iterator()
        assert [next(iterator), next(iterator)] == records[:2]
        with pytest.raises(tf.errors.DataLossError, match=r"records.*(cut short|damaged)"):
            next(iterator)


def test_an_example_is_used_like_a_protocol_buffer():
    example = tf.train.Example()
    example.features.feature["n"].int64_list.value.append(np.uint8(3))
    example.features.feature["x"].float_list.value.extend([0.1])
    parsed = tf.train.Example.FromString(example.SerializeToString())
    assert parsed == example == copy.deepcopy(example)
    assert parsed.features.feature["x"].float_list.value == [float(np.float32(0.1))]
    assert parsed.features.feature["n"].WhichOneof("kind") == "int64_list"
    with pytest.raises(TypeError, match="bytes"):
        tf.train.BytesList(value=["text"])
    with pytest.raises(ValueError, match="not an Example"):
        tf.train.Example.FromString(example.SerializeToString()[:-1])


@pytest.mark.parametrize(
    ("features", "words"),
    [
        ({"absent": tf.io.FixedLenFeature([], tf.int64)}, "absent.*default_value"),
        ({"n": tf.io.FixedLenFeature([2], tf.int64)}, '"n".*3 values'),
        ({"n": tf.io.FixedLenFeature([3], tf.float32)}, '"n".*int64, not float32'),
        ({"n": tf.io.FixedLenFeature([3], tf.int32)}, '"n".*not int32'),
        ({"n": tf.io.FixedLenFeature([3], tf.int64, 0)}, '"n".*default'),
        ({"n": tf.io.FixedLenSequenceFeature([2], tf.int64, True)}, '"n".*whole blocks'),
    ],
)
def test_a_feature_that_does_not_fit_is_named(features, words):
    feature = tf.train.Feature(int64_list=tf.train.Int64List(value=[1, 2, 3]))
    example = tf.train.Example(features=tf.train.Features(feature={"n": feature}))
    with pytest.raises(ValueError, match=words):
        tf.io.parse_single_example(example.SerializeToString(), features)


@pytest.mark.skipif("TIDEFLOW_TEST_DATA" not in os.environ, reason="TIDEFLOW_TEST_DATA is not set")
def test_records_written_by_tf_agents():
    path = Path(os.environ["TIDEFLOW_TEST_DATA"]) / "antmaze-medium-play-v0_0.tfrecord"
    examples = [tf.train.Example.FromString(r) for r in elements(tf.data.TFRecordDataset(path))]
    assert len(examples) == 18
    kinds = {f.WhichOneof("kind") for e in examples for f in e.features.feature.values()}
    assert kinds == {"bytes_list", "float_list"}
