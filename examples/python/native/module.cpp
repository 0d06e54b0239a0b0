#include <cstring>
#include <exception>

#include "bindings.hpp"

namespace native {
namespace {

PyObject* exception_for(gradus::failure_code code) {
  using enum gradus::failure_code;
  switch (code) {
    case shape_mismatch:
    case dtype_mismatch:
    case invalid_argument:
    case out_of_range:
    case invalid_scores:
    case limit_exceeded:
    case bad_format: return PyExc_ValueError;
    case not_found: return PyExc_FileNotFoundError;
    case access_denied: return PyExc_PermissionError;
    case network: return PyExc_ConnectionError;
    case io: return PyExc_OSError;
    case unsupported: return PyExc_NotImplementedError;
    default: return PyExc_RuntimeError;
  }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const gradus::failure& error) {
    // A message may quote a file's name or its bytes, which need not be UTF-8.
    const auto length = static_cast<Py_ssize_t>(std::strlen(error.what()));
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "backslashreplace"));
    if (message) PyErr_SetObject(exception_for(error.code()), message.ptr());
  }
}

}  // namespace
}  // namespace native

NB_MODULE(_native, module) {
  // Objects that a program keeps until it exits are no fault of its author's.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(native::translate);
  native::library_call::await_all_at_exit();
  module.attr("version") = GRADUS_VERSION;
  native::bind_text(module);
  native::bind_grammar(module);
  native::bind_pipeline(module);
  native::bind_requests(module);
  native::bind_state(module);
}
