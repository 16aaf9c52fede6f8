"""Files, and the formats of what they hold."""

from tideflow import _gfile
from tideflow._absent import explain_absent_names as _explain_absent_names
from tideflow._core.data import decode_csv as decode_csv
from tideflow._core.io import *
from tideflow._files import TFRecordOptions as TFRecordOptions
from tideflow._parsing import FixedLenFeature as FixedLenFeature
from tideflow._parsing import FixedLenSequenceFeature as FixedLenSequenceFeature
from tideflow._parsing import VarLenFeature as VarLenFeature
from tideflow._parsing import parse_example as parse_example
from tideflow._parsing import parse_single_example as parse_single_example

gfile = _gfile
_explain_absent_names(_gfile.__name__)
