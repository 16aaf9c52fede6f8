"""The paths that older TensorFlow programs use."""

from tideflow._core.data import AUTOTUNE as AUTOTUNE
from tideflow._core.data import INFINITE_CARDINALITY as INFINITE_CARDINALITY
from tideflow._core.data import UNKNOWN_CARDINALITY as UNKNOWN_CARDINALITY
from tideflow._core.data import CsvDataset as CsvDataset
from tideflow._core.data import Dataset as _Dataset
from tideflow._core.data import make_csv_dataset as make_csv_dataset
from tideflow._dataset_options import AutoShardPolicy as AutoShardPolicy

Counter = _Dataset.counter
cardinality = _Dataset.cardinality
choose_from_datasets = _Dataset.choose_from_datasets
get_single_element = _Dataset.get_single_element
sample_from_datasets = _Dataset.sample_from_datasets
