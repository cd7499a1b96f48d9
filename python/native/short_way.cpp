#include "short_way.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "strided_call.hpp"

namespace dynjit::python {
namespace {

bool has_type(nb::handle value, nb::handle type) {
  return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

nb::object output_shape(const StridedCall& call, const ArrayInfo& info) {
  nb::object shape = nb::steal(PyTuple_New(call.batch_axes_of(info).size() + info.shape.size()));
  if (!shape.is_valid()) throw nb::python_error();
  Py_ssize_t axis = 0;
  const auto add = [&](std::int64_t extent) {
    PyTuple_SET_ITEM(shape.ptr(), axis++, nb::int_(extent).release().ptr());
  };
  for (const std::int64_t extent : call.batch_axes_of(info)) add(extent);
  for (const std::int64_t extent : info.shape) add(call.sizes().of(extent));
  return shape;
}

bool takes_count(const AnyKernel& kernel, std::size_t inputs) {
  return inputs == kernel.inputs().size() && inputs + kernel.outputs().size() <= StridedCall::kMostArrays;
}

/// Describes DLPack tensors, and holds them until the call ends.
class TensorReader {
 public:
  TensorReader(const AnyKernel& kernel, bool on_host, nb::handle exported)
      : kernel_(kernel), on_host_(on_host), exported_(exported) {}

  bool read(nb::handle value, Strided& array) {
    const nb::object capsule = nb::steal(PyObject_CallOneArg(exported_.ptr(), value.ptr()));
    if (!capsule.is_valid()) {
      if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
      PyErr_Clear();
      return false;
    }
    nb::ndarray<>& tensor = tensors_[held_++];
    if (!nb::try_cast(capsule, tensor, false) || tensor.ndim() > kMostAxes || !suits(tensor, on_host_, kernel_))
      return false;
    array.data = static_cast<std::byte*>(tensor.data());
    array.value_bytes = tensor.itemsize();
    array.rank = tensor.ndim();
    for (std::size_t axis = 0; axis < array.rank; ++axis) {
      array.shape[axis] = tensor.shape(axis);
      array.strides[axis] = tensor.stride(axis) * array.value_bytes;
    }
    return true;
  }

 private:
  const AnyKernel& kernel_;
  bool on_host_;
  nb::handle exported_;
  std::size_t held_ = 0;
  std::array<nb::ndarray<>, StridedCall::kMostArrays> tensors_;
};

}  // namespace

/// Describes NumPy arrays of the kernel's type, and holds their buffers until the call ends.
class ShortWay::NumpyReader {
 public:
  explicit NumpyReader(const ShortWay& owner) : owner_(owner), single_(owner.kernel_.dtype() == Dtype::f32) {}
  NumpyReader(const NumpyReader&) = delete;
  NumpyReader& operator=(const NumpyReader&) = delete;
  ~NumpyReader() {
    for (std::size_t i = 0; i < held_; ++i) PyBuffer_Release(&buffers_[i]);
  }

  bool read_input(nb::handle value, StridedCall& call) {
    return value.type().is(owner_.ndarray_) ? read_buffer(value, 0, call.next()) : read_numbers(value, call);
  }

  bool read_output(nb::handle value, StridedCall& call) {
    return value.type().is(owner_.ndarray_) && read_buffer(value, PyBUF_WRITABLE, call.next());
  }

 private:
  bool read_buffer(nb::handle value, int flags, Strided& array) {
    Py_buffer& buffer = buffers_[held_];
    if (PyObject_GetBuffer(value.ptr(), &buffer, flags | PyBUF_STRIDES | PyBUF_FORMAT) != 0) {
      PyErr_Clear();
      return false;
    }
    ++held_;
    array.data = static_cast<std::byte*>(buffer.buf);
    array.value_bytes = buffer.itemsize;
    array.rank = buffer.ndim;
    // The format of an unaligned or byte-swapped array has a prefix.
    if (buffer.format[0] != (single_ ? 'f' : 'd') || array.rank > kMostAxes) return false;
    for (std::size_t axis = 0; axis < array.rank; ++axis) {
      array.shape[axis] = buffer.shape[axis];
      array.strides[axis] = buffer.strides[axis];
    }
    return true;
  }

  /// A number, or a list or tuple of them.
  bool read_numbers(nb::handle value, StridedCall& call) const {
    PyObject* const given = value.ptr();
    const bool is_list = PyList_CheckExact(given) || PyTuple_CheckExact(given);
    Strided& array = call.next();
    array.value_bytes = single_ ? sizeof(float) : sizeof(double);
    array.rank = is_list ? 1 : 0;
    array.shape[0] = is_list ? PySequence_Fast_GET_SIZE(given) : 1;
    array.data = call.allocate(array.pack());
    for (std::int64_t i = 0; i < array.shape[0]; ++i) {
      if (is_list && i >= PySequence_Fast_GET_SIZE(given)) return false;  // A number's own code could shorten it.
      const std::optional<double> wide = number(nb::borrow(is_list ? PySequence_Fast_GET_ITEM(given, i) : given));
      if (!wide) return false;
      const auto narrow = static_cast<float>(*wide);
      std::memcpy(array.data + i * array.value_bytes, single_ ? static_cast<const void*>(&narrow) : &*wide,
                  array.value_bytes);
    }
    return true;
  }

  std::optional<double> number(const nb::object& value) const {
    // A timedelta is among NumPy's integers, but is no index.
    const bool is_number = PyFloat_Check(value.ptr()) || PyLong_CheckExact(value.ptr()) ||
                           has_type(value, owner_.floating_) ||
                           (has_type(value, owner_.integer_) && PyIndex_Check(value.ptr()) != 0);
    if (!is_number) return std::nullopt;
    const double converted = PyFloat_AsDouble(value.ptr());
    if (converted != -1 || PyErr_Occurred() == nullptr) return converted;
    PyErr_Clear();
    return std::nullopt;
  }

  const ShortWay& owner_;
  bool single_;
  std::size_t held_ = 0;
  std::array<Py_buffer, StridedCall::kMostArrays> buffers_;
};

ShortWay::ShortWay(AnyKernel kernel, nb::object result_type)
    : kernel_(std::move(kernel)),
      on_gpu_(kernel_.executor().kind == ExecutorKind::cuda),
      result_type_(std::move(result_type)) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  ndarray_ = numpy.attr("ndarray");
  floating_ = numpy.attr("floating");
  integer_ = numpy.attr("integer");
  empty_ = numpy.attr("empty");
  dtype_ = numpy.attr("dtype")(kernel_.dtype() == Dtype::f32 ? "float32" : "float64");
}

nb::object ShortWay::on_numpy(const nb::tuple& inputs, nb::handle out) const {
  if (!takes_count(kernel_, inputs.size())) return nb::none();
  StridedCall call(kernel_, true);
  NumpyReader reader(*this);
  for (const nb::handle input : inputs) {
    if (!reader.read_input(input, call) || !call.add_input()) return nb::none();
  }
  if (on_gpu_ && kernel_.would_compile(call.sizes().batch)) return nb::none();

  const std::vector<ArrayInfo>& made = kernel_.outputs();
  const bool is_new = out.is_none(), is_listed = PyTuple_Check(out.ptr()) || PyList_Check(out.ptr());
  if (!is_new && (is_listed ? PySequence_Fast_GET_SIZE(out.ptr()) : 1) != std::ssize(made)) return nb::none();
  std::array<nb::object, StridedCall::kMostArrays> outputs;
  for (std::size_t i = 0; i < made.size(); ++i) {
    outputs[i] = is_new ? empty_(output_shape(call, made[i]), dtype_)
                        : nb::borrow(is_listed ? PySequence_Fast_GET_ITEM(out.ptr(), i) : out.ptr());
    if (!reader.read_output(outputs[i], call) || !call.add_output(is_new)) return nb::none();
  }
  if (!call.arrange()) return nb::none();
  {
    const LongWork released;
    call.run();
  }
  if (made.size() == 1) return outputs[0];

  // As tuple.__new__ makes an instance of a subclass, without the named tuple's constructor in Python.
  nb::list listed;
  for (std::size_t i = 0; i < made.size(); ++i) listed.append(outputs[i]);
  const auto type = reinterpret_cast<PyTypeObject*>(result_type_.ptr());
  nb::object result = nb::steal(PyTuple_Type.tp_new(type, nb::make_tuple(listed).ptr(), nullptr));
  if (!result.is_valid()) throw nb::python_error();
  return result;
}

nb::object ShortWay::on_tensors(const nb::sequence& inputs, const nb::sequence& targets, nb::handle exported,
                                nb::handle empty, std::optional<std::uintptr_t> stream) const {
  const std::vector<ArrayInfo>& made = kernel_.outputs();
  const bool is_new = nb::len(targets) == 0;
  if (!takes_count(kernel_, nb::len(inputs)) || (!is_new && nb::len(targets) != made.size())) return nb::none();
  StridedCall call(kernel_, !stream);
  TensorReader reader(kernel_, !stream, exported);
  for (std::size_t i = 0; i < kernel_.inputs().size(); ++i) {
    if (!reader.read(inputs[i], call.next()) || !call.add_input()) return nb::none();
  }
  if (on_gpu_ && kernel_.would_compile(call.sizes().batch)) return nb::none();
  if (stream && kernel_.scratch_bytes(call.sizes()) > 0) return nb::none();

  nb::list outputs;
  for (std::size_t i = 0; i < made.size(); ++i) {
    const nb::object output = is_new ? empty(output_shape(call, made[i])) : nb::object(targets[i]);
    if (!reader.read(output, call.next()) || !call.add_output(is_new)) return nb::none();
    outputs.append(output);
  }
  if (!call.arrange()) return nb::none();
  {
    const LongWork released;
    stream ? call.launch(std::bit_cast<Stream>(*stream)) : call.run();
  }
  return outputs;
}

}  // namespace dynjit::python
