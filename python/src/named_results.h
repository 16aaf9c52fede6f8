// Structs of tensors that Python receives as the named tuples of `tideflow._results`.
#pragma once

#include "bindings.h"
#include "tideflow/ops/candidates.h"
#include "tideflow/ops/linalg.h"

namespace tideflow::python {

/// Null, with Python's error set, if it fails.
template <class... Parts>
nb::handle named_result(const char* type, const Parts&... parts) noexcept {
  try {
    return nb::module_::import_("tideflow._results").attr(type)(parts...).release();
  } catch (...) {
    restore_current_exception();
  }
  return {};
}

}  // namespace tideflow::python

namespace nanobind::detail {

template <>
struct type_caster<tideflow::linalg::QR> {
  NB_TYPE_CASTER(tideflow::linalg::QR, const_name("tideflow._results.Qr"))
  static handle from_cpp(const Value& parts, rv_policy, cleanup_list*) noexcept {
    return tideflow::python::named_result("Qr", parts.q, parts.r);
  }
};

template <>
struct type_caster<tideflow::linalg::SignAndLog> {
  NB_TYPE_CASTER(tideflow::linalg::SignAndLog, const_name("tideflow._results.LogMatrixDeterminant"))
  static handle from_cpp(const Value& parts, rv_policy, cleanup_list*) noexcept {
    return tideflow::python::named_result("LogMatrixDeterminant", parts.sign,
                                          parts.log_abs_determinant);
  }
};

template <>
struct type_caster<tideflow::Candidates> {
  NB_TYPE_CASTER(tideflow::Candidates, const_name("tideflow._results.Candidates"))
  static handle from_cpp(const Value& drawn, rv_policy, cleanup_list*) noexcept {
    return tideflow::python::named_result("Candidates", drawn.sampled_candidates,
                                          drawn.true_expected_count, drawn.sampled_expected_count);
  }
};

}  // namespace nanobind::detail
