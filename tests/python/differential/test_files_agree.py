"""Files go to and from TensorFlow, and its readers and parsers give what ours do."""

import io

import numpy as np
import pytest
from PIL import Image
from reference import agree, tensorflow

import tideflow

PIXELS = np.random.default_rng(0).integers(256, size=(17, 19, 4), dtype=np.uint8)


def example_bytes(tf, count):
    feature = {
        "id": tf.train.Feature(int64_list=tf.train.Int64List(value=[-count, 2**40])),
        "xs": tf.train.Feature(float_list=tf.train.FloatList(value=np.arange(2 * count) / 3)),
        "words": tf.train.Feature(bytes_list=tf.train.BytesList(value=[b"", b"\xff"][:count])),
    }
    example = tf.train.Example(features=tf.train.Features(feature=feature))
    return example.SerializeToString(deterministic=True)


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
@pytest.mark.parametrize("writer_library", [tensorflow, tideflow])
def test_records_are_written_by_either_and_parsed_alike(tmp_path, writer_library, compression):
    path = str(tmp_path / "records")
    options = writer_library.io.TFRecordOptions(compression_type=compression)
    with writer_library.io.TFRecordWriter(path, options) as writer:
        for count in (2, 0, 1):
            writer.write(example_bytes(writer_library, count))

    def program(tf):
        features = {
            "id": tf.io.FixedLenFeature([2, 1], tf.int64),
            "absent": tf.io.FixedLenFeature([2], tf.float32, default_value=[1, 2]),
            "name": tf.io.FixedLenFeature([], tf.string, default_value=""),
            "xs": tf.io.FixedLenSequenceFeature([2], tf.float32, True, default_value=-1),
            "words": tf.io.VarLenFeature(tf.string),
        }

        def dense(parsed):
            words = parsed.pop("words")
            return parsed, words.indices, words.values, tf.sparse.to_dense(words, "pad")

        records = tf.data.TFRecordDataset(path, compression_type=compression)
        singly = records.map(lambda r: tf.io.parse_single_example(r, features)).map(dense)
        batched = records.batch(3).map(lambda r: dense(tf.io.parse_example(r, features)))
        return list(singly), list(batched)

    agree(program, 0)


def test_examples_and_tensors_have_the_same_bytes():
    values = [np.float32(2), np.ones((2, 0)), PIXELS, [True, False], [[b"a", b""]], [2**40], [1]]
    for count in range(3):
        assert example_bytes(tideflow, count) == example_bytes(tensorflow, count)

    def program(tf):
        tensors = [tf.constant(value) for value in values]
        return [(s := tf.io.serialize_tensor(x), tf.io.parse_tensor(s, x.dtype)) for x in tensors]

    agree(program, 0)


def test_decode_raw():
    agree(
        lambda tf: [
            tf.io.decode_raw(np.float32([1.5, -2]).tobytes(), tf.float32),
            tf.io.decode_raw([b"abcd", b"efgh"], tf.int32, little_endian=False),
            tf.io.decode_raw([b"a", b"bcde"], tf.uint8, fixed_length=3),
        ],
        0,
    )


@pytest.mark.parametrize(
    ("kind", "mode"),
    [*(("PNG", m) for m in ("1", "L", "LA", "P", "RGB", "RGBA")), ("JPEG", "L"), ("JPEG", "RGB")],
)
def test_images_decode_alike(kind, mode):
    Image.fromarray(PIXELS).convert(mode).save(buffer := io.BytesIO(), kind)
    contents = buffer.getvalue()

    def program(tf):
        decode = tf.io.decode_png if kind == "PNG" else tf.image.decode_jpeg
        return [
            *(decode(contents, channels) for channels in (0, 1, 3)),
            tf.io.decode_image(contents, expand_animations=False),
            tf.io.decode_image(contents, 3, tf.float32),
        ]

    agree(program, 1e-6)


def test_images_encode_alike():
    def program(tf):
        files = [
            tf.io.encode_png(PIXELS),
            tf.io.encode_jpeg(PIXELS[..., :3]),
            tf.io.encode_jpeg(PIXELS[..., :1], quality=50, progressive=True),
            tf.io.encode_jpeg(PIXELS[..., :3], chroma_downsampling=False),
        ]
        return [np.array(Image.open(io.BytesIO(contents.numpy()))) for contents in files]

    agree(program)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"label_mode": "categorical", "color_mode": "grayscale", "class_names": ["dog", "cat"]},
        {"label_mode": "binary", "validation_split": 0.4, "subset": "validation"},
        {"labels": None, "batch_size": None, "interpolation": "nearest"},
        {"labels": [4, 3, 2, 1, 0], "color_mode": "rgba"},
    ],
)
def test_image_folders(tmp_path, options):
    for index, name in enumerate(["cat/b", "cat/a", "cat/old/a", "dog/10", "dog/9"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(PIXELS[index:]).save(tmp_path / f"{name}.png")

    def program(tf):
        dataset = tf.keras.utils.image_dataset_from_directory(
            str(tmp_path), **{"batch_size": 2, **options}, image_size=(4, 6), shuffle=False
        )
        return list(dataset), dataset.file_paths, dataset.class_names or []

    agree(program, 1e-4)


def test_csv_and_text(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text('n,big,x,name,y\n1,3000000000,0.5,"a,""b""",0\n2,4,NA,,1\n3,5,1e3,c,0\n')

    def program(tf):
        name, experimental = str(path), tf.data.experimental
        defaults = [[0], tf.constant([], tf.int64), [-1.0], "none", 0]
        plain = {"header": True, "na_value": "NA"}
        lines = tf.data.TextLineDataset([name, name])
        once = {"batch_size": 2, "num_epochs": 1, "shuffle": False, "na_value": "NA"}
        datasets = [
            lines,
            lines.skip(1).take(3).map(lambda s: tf.io.decode_csv(s, defaults, na_value="NA")),
            experimental.CsvDataset(name, defaults, **plain),
            experimental.CsvDataset(name, [0, ""], select_cols=[0, 3], **plain),
            experimental.CsvDataset(name, [0, "", 0], exclude_cols=[1, 2], **plain),
            experimental.make_csv_dataset(name, label_name="y", **once),
            experimental.make_csv_dataset(name, select_columns=["x", "n"], **once),
            experimental.make_csv_dataset(name, 2, shuffle=False, na_value="NA").take(3),
        ]
        return [list(dataset) for dataset in datasets]

    agree(program, 0)
