// The parts of dynjit._native. Checking users' arguments is left to the Python package, which words the errors.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace dynjit::python {

namespace nb = nanobind;

using without_gil = nb::call_guard<nb::gil_scoped_release>;

void bind_options(nb::module_& module);
void bind_kernel(nb::module_& module);
void bind_model(nb::module_& module);
void bind_xla(nb::module_& module);

}  // namespace dynjit::python
