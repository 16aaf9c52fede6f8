#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace tideflow {

/// The base of every exception that Tideflow throws.
class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

  /// Leads the message with `op in "scope": `, in place of any inner op that led it before.
  void attribute_to(std::string_view op, std::string_view scope);

 private:
  std::string message_;
  std::size_t lead_size_ = 0;
};

/// An argument has a value that the call cannot accept.
struct ValueError : Error {
  using Error::Error;
};
/// Shapes, ranks or axes do not fit.
struct ShapeError : ValueError {
  using ValueError::ValueError;
};
/// A dtype is unsupported, or two differ.
struct DTypeError : ValueError {
  using ValueError::ValueError;
};
/// An index or a label lies outside its range.
struct IndexError : ValueError {
  using ValueError::ValueError;
};
/// A check found a NaN or an infinity.
struct NumericsError : ValueError {
  using ValueError::ValueError;
};
/// The call is not valid now: a spent tape, a traced tensor asked for its data, and the like.
struct StateError : Error {
  using Error::Error;
};
/// Memory cannot be had.
struct AllocationError : Error {
  using Error::Error;
};
/// A file cannot be read or written.
struct FileError : Error {
  using Error::Error;
};
/// A file or folder does not exist.
struct NotFoundError : FileError {
  using FileError::FileError;
};
/// A file is cut, damaged or of another format.
struct DataLossError : FileError {
  using FileError::FileError;
};

using WarningHandler = std::function<void(const std::string& message)>;

/// Sends warnings to `handler`, or to standard error if it is empty. Returns the previous handler.
WarningHandler set_warning_handler(WarningHandler handler);

void warn(const std::string& message);

/// Warns only the first time that the process sees this message.
void warn_once(const std::string& message);

/// Stops a compiled loop by throwing. Any thread that runs one calls it some twenty times a second.
using InterruptCheck = void (*)();

/// For a program that handles Ctrl-C itself, as Python does. Returns the previous check.
InterruptCheck set_interrupt_check(InterruptCheck check);

}  // namespace tideflow
