"""Input pipelines."""

from types import SimpleNamespace as _Namespace

from tideflow._core.data import AUTOTUNE as AUTOTUNE
from tideflow._core.data import INFINITE_CARDINALITY as INFINITE_CARDINALITY
from tideflow._core.data import UNKNOWN_CARDINALITY as UNKNOWN_CARDINALITY
from tideflow._core.data import Dataset as Dataset
from tideflow._core.data import Iterator as Iterator
from tideflow._pipelines import DatasetSpec as DatasetSpec
from tideflow._pipelines import NumpyIterator as NumpyIterator

#: The paths that older TensorFlow programs use.
experimental = _Namespace(
    AUTOTUNE=AUTOTUNE,
    INFINITE_CARDINALITY=INFINITE_CARDINALITY,
    UNKNOWN_CARDINALITY=UNKNOWN_CARDINALITY,
    Counter=Dataset.counter,
    cardinality=Dataset.cardinality,
    get_single_element=Dataset.get_single_element,
)
