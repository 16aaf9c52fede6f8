"""Input pipelines."""

from tideflow._core.data import AUTOTUNE as AUTOTUNE
from tideflow._core.data import INFINITE_CARDINALITY as INFINITE_CARDINALITY
from tideflow._core.data import UNKNOWN_CARDINALITY as UNKNOWN_CARDINALITY
from tideflow._core.data import CsvDataset as CsvDataset
from tideflow._core.data import Dataset as Dataset
from tideflow._core.data import FixedLengthRecordDataset as FixedLengthRecordDataset
from tideflow._core.data import Iterator as Iterator
from tideflow._core.data import TextLineDataset as TextLineDataset
from tideflow._core.data import TFRecordDataset as TFRecordDataset
from tideflow._core.data import make_csv_dataset as make_csv_dataset
from tideflow._core.data import read_csv as read_csv
from tideflow._core.data import stream_csv as stream_csv
from tideflow._core.data import stream_npy as stream_npy
from tideflow._core.data import stream_npz as stream_npz
from tideflow._dataset_options import Options as Options
from tideflow._files import CsvTable as CsvTable
from tideflow._pipelines import DatasetSpec as DatasetSpec
from tideflow._pipelines import NumpyIterator as NumpyIterator
from tideflow.data import experimental as experimental
