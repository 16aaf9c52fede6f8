"""The other names under which older TensorFlows kept what Tideflow has."""

from __future__ import annotations

import operator
from typing import Any

import tideflow as tf
from tideflow.compat.v1 import _contrib, _graph_def, _old_ops, summary
from tideflow.compat.v1 import flags as _flags
from tideflow.compat.v1._building import graph_op, mirror, mirrored, module_of

#: Each old name, and the path from `compat.v1` of what it is now.
_MOVED = {
    "pack": "stack",
    "unpack": "unstack",
    "mul": "multiply",
    "sub": "subtract",
    "neg": "negative",
    "select": "where",
    "batch_matmul": "matmul",
    "floor_div": "floordiv",
    "accumulate_n": "add_n",
    "tensor_scatter_add": "tensor_scatter_nd_add",
    "tensor_scatter_sub": "tensor_scatter_nd_sub",
    "tensor_scatter_update": "tensor_scatter_nd_update",
    "depth_to_space": "nn.depth_to_space",
    "space_to_depth": "nn.space_to_depth",
    "OpError": "errors.OpError",
    "cholesky_solve": "linalg.cholesky_solve",
    "cross": "linalg.cross",
    "matrix_set_diag": "linalg.set_diag",
    "matrix_solve_ls": "linalg.lstsq",
    "self_adjoint_eig": "linalg.eigh",
    "sparse_tensor_to_dense": "sparse.to_dense",
    "reduce_join": "strings.reduce_join",
    "regex_replace": "strings.regex_replace",
    "string_join": "strings.join",
    "string_strip": "strings.strip",
    "verify_tensor_all_finite": "debugging.assert_all_finite",
    "arg_max": "argmax",
    "arg_min": "argmin",
    "div_no_nan": "math.divide_no_nan",
    "lin_space": "linspace",
    "reverse_v2": "reverse",
    "confusion_matrix": "math.confusion_matrix",
    "initialize_all_variables": "global_variables_initializer",
    "initialize_local_variables": "local_variables_initializer",
    "initialize_variables": "variables_initializer",
    "initialize_all_tables": "tables_initializer",
    "all_variables": "global_variables",
    "merge_summary": "summary.merge",
    "merge_all_summaries": "summary.merge_all",
    "SummaryWriter": "summary.FileWriter",
    "random_normal": "random.normal",
    "random_uniform": "random.uniform",
    "truncated_normal": "random.truncated_normal",
    "random_shuffle": "random.shuffle",
    "random_crop": "image.random_crop",
    "cholesky": "linalg.cholesky",
    "matrix_band_part": "linalg.band_part",
    "matrix_determinant": "linalg.det",
    "matrix_diag": "linalg.diag",
    "matrix_diag_part": "linalg.diag_part",
    "matrix_inverse": "linalg.inv",
    "matrix_solve": "linalg.solve",
    "matrix_triangular_solve": "linalg.triangular_solve",
    "qr": "linalg.qr",
    "svd": "linalg.svd",
    "check_numerics": "debugging.check_numerics",
    "string_to_number": "strings.to_number",
    "string_to_hash_bucket_fast": "strings.to_hash_bucket_fast",
    **{
        name: f"io.{name}"
        for name in (
            *("FixedLenFeature", "FixedLenSequenceFeature", "VarLenFeature", "decode_csv"),
            *("decode_raw", "parse_example", "parse_single_example", "read_file", "write_file"),
            *("parse_tensor", "serialize_tensor"),
        )
    },
    **{name: f"debugging.{name}" for name in vars(tf.debugging) if name.startswith("assert_")},
}

#: Functions that are no ops, and so must not enter a graph.
_UNCHANGED = (
    *("custom_gradient", "device", "function", "get_logger", "get_static_value", "init_scope"),
    *("is_symbolic_tensor", "is_tensor", "as_dtype", "recompute_grad"),
)


def add_to(v1: Any) -> None:
    """Completes `compat.v1`, whose own definitions have been made."""
    members = vars(v1)
    members.update({name: getattr(tf, name) for name in _UNCHANGED})
    members.update(
        math=mirrored("math", tf.math, argmax=v1.argmax, argmin=v1.argmin, in_top_k=v1.nn.in_top_k),
        random=mirrored(
            "random",
            tf.random,
            set_random_seed=v1.set_random_seed,
            set_seed=v1.set_random_seed,
            multinomial=v1.multinomial,
        ),
        image=mirrored(
            "image",
            tf.image,
            ResizeMethod=_old_ops.ResizeMethod,
            resize=_old_ops.resize_images,
            resize_images=_old_ops.resize_images,
            resize_bilinear=_old_ops.resize_bilinear,
            resize_nearest_neighbor=_old_ops.resize_nearest_neighbor,
            resize_image_with_crop_or_pad=graph_op(tf.image.resize_with_crop_or_pad),
        ),
        app=module_of("app", _flags.__doc__, flags=_flags, run=_flags.run),
        graph_util=module_of(
            "graph_util",
            _graph_def.__doc__,
            convert_variables_to_constants=_graph_def.convert_variables_to_constants,
            extract_sub_graph=_graph_def.extract_sub_graph,
            import_graph_def=_graph_def.import_graph_def,
        ),
        python_io=module_of(
            "python_io",
            "Writing TFRecord files.",
            TFRecordWriter=tf.io.TFRecordWriter,
            TFRecordOptions=tf.io.TFRecordOptions,
        ),
        gfile=module_of(
            "gfile",
            tf.io.gfile.__doc__,
            **dict.fromkeys(("GFile", "FastGFile", "Open"), tf.io.gfile.GFile),
            Exists=tf.io.gfile.exists,
            MakeDirs=tf.io.gfile.makedirs,
            DeleteRecursively=tf.io.gfile.rmtree,
            Glob=tf.io.gfile.glob,
            IsDirectory=tf.io.gfile.isdir,
            ListDirectory=tf.io.gfile.listdir,
            Remove=tf.io.gfile.remove,
        ),
        contrib=_contrib.modules(),
        where_v2=graph_op(tf.where),
        scalar_summary=summary._scalar_summary,
        histogram_summary=summary._histogram_summary,
        image_summary=summary._image_summary,
        **{
            name: mirrored(name, getattr(tf, name))
            for name in ("debugging", "io", "linalg", "sparse", "strings")
        },
    )
    members["__getattr__"] = _late_module
    mirror(v1.__name__, tf)
    # These would be here only if something had loaded them before.
    for name in tf._LAZY_MODULES:
        members.pop(name, None)
    members.update({old: operator.attrgetter(path)(v1) for old, path in _MOVED.items()})


def _late_module(name: str) -> Any:
    """These two import this package."""
    if name not in ("compat", "estimator"):
        raise AttributeError(name=name)
    return getattr(tf, name)
