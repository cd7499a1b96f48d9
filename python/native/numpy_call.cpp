#include "numpy_call.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

namespace dynjit::python {

/// The buffers of one call, held on the stack until it ends.
class NumpyCall::Call {
 public:
  static constexpr std::size_t kMostArrays = 24;

  explicit Call(const NumpyCall& owner) : owner_(owner), single_(owner.kernel_.dtype() == Dtype::f32) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    for (std::size_t i = 0; i < held_; ++i) PyBuffer_Release(&buffers_[i]);
  }

  bool add_input(nb::handle value, const ArrayInfo& info) {
    if (info.shape.empty() && PyFloat_Check(value.ptr())) return add_number(PyFloat_AS_DOUBLE(value.ptr()));
    const Py_buffer* buffer = hold(value, PyBUF_C_CONTIGUOUS);
    const std::optional<Axes> axes = buffer != nullptr ? batch_axes(*buffer, info) : std::nullopt;
    if (!axes) return false;
    if (batch_.empty()) batch_ = *axes;
    inputs_[input_count_++] = {buffer->buf, axes->empty() ? 0 : kPacked};
    return axes->empty() || std::ranges::equal(*axes, batch_);
  }

  nb::object new_output(const ArrayInfo& info) const {
    const auto shape = nb::steal(PyTuple_New(batch_.size() + info.shape.size()));
    if (!shape.is_valid()) throw nb::python_error();
    Py_ssize_t axis = 0;
    const auto add = [&](Py_ssize_t extent) {
      PyTuple_SET_ITEM(shape.ptr(), axis++, nb::int_(extent).release().ptr());
    };
    for (const Py_ssize_t extent : batch_) add(extent);
    for (const std::int64_t extent : info.shape) add(extent == kSteps ? steps_.value_or(0) : extent);
    return owner_.empty_(shape, owner_.dtype_);
  }

  bool add_output(nb::handle value, const ArrayInfo& info) {
    const Py_buffer* buffer = hold(value, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE);
    const std::optional<Axes> axes = buffer != nullptr ? batch_axes(*buffer, info) : std::nullopt;
    if (!axes || !std::ranges::equal(*axes, batch_)) return false;
    outputs_[output_count_++] = buffer->buf;
    return std::none_of(buffers_.cbegin(), buffer, [&](const Py_buffer& other) { return overlap(*buffer, other); });
  }

  std::int64_t samples() const {
    std::int64_t count = 1;
    for (const Py_ssize_t extent : batch_) count *= extent;
    return count;
  }

  void run() const {
    const Extents extents{samples(), steps_.value_or(0)};
    const nb::gil_scoped_release released;
    owner_.kernel_.run({inputs_.data(), input_count_}, {outputs_.data(), output_count_}, extents);
  }

 private:
  using Axes = std::span<const Py_ssize_t>;
  union Number {
    float f32;
    double f64;
  };

  static bool overlap(const Py_buffer& a, const Py_buffer& b) {
    const auto a_start = std::bit_cast<std::intptr_t>(a.buf);
    const auto b_start = std::bit_cast<std::intptr_t>(b.buf);
    return a_start < b_start + b.len && b_start < a_start + a.len;
  }

  bool add_number(double value) {
    Number& number = numbers_[input_count_];
    number = single_ ? Number{.f32 = static_cast<float>(value)} : Number{.f64 = value};
    inputs_[input_count_++] = {&number, 0};
    return true;
  }

  /// Null unless it is an aligned NumPy array of the kernel's type.
  const Py_buffer* hold(nb::handle value, int flags) {
    if (!value.type().is(owner_.ndarray_)) return nullptr;
    Py_buffer& buffer = buffers_[held_];
    if (PyObject_GetBuffer(value.ptr(), &buffer, flags | PyBUF_FORMAT) != 0) {
      PyErr_Clear();
      return nullptr;
    }
    ++held_;
    // The format of an unaligned or byte-swapped array has a prefix.
    return buffer.format[0] == (single_ ? 'f' : 'd') ? &buffer : nullptr;
  }

  /// What precedes the axes of one sample, if those are right.
  std::optional<Axes> batch_axes(const Py_buffer& buffer, const ArrayInfo& info) {
    const Axes shape(buffer.shape, buffer.ndim);
    if (shape.size() < info.shape.size()) return std::nullopt;
    const Axes sample = shape.last(info.shape.size());
    if (info.per_step() && !steps_) steps_ = sample[0];
    const auto matches = [&](Py_ssize_t extent, std::int64_t wanted) {
      return wanted == kSteps ? steps_ == extent : wanted == extent;
    };
    if (!std::ranges::equal(sample, info.shape, matches)) return std::nullopt;
    return shape.first(shape.size() - sample.size());
  }

  const NumpyCall& owner_;
  bool single_;
  Axes batch_;
  std::optional<std::int64_t> steps_;
  std::size_t held_ = 0;
  std::size_t input_count_ = 0;
  std::size_t output_count_ = 0;
  std::array<Py_buffer, kMostArrays> buffers_;
  std::array<Number, kMostArrays> numbers_;
  std::array<InputView, kMostArrays> inputs_;
  std::array<OutputView, kMostArrays> outputs_;
};

NumpyCall::NumpyCall(AnyKernel kernel, nb::object result_type)
    : kernel_(std::move(kernel)),
      on_gpu_(kernel_.executor().kind == ExecutorKind::cuda),
      result_type_(std::move(result_type)) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  ndarray_ = numpy.attr("ndarray");
  empty_ = numpy.attr("empty");
  dtype_ = numpy.attr("dtype")(kernel_.dtype() == Dtype::f32 ? "float32" : "float64");
}

nb::object NumpyCall::operator()(const nb::tuple& inputs, nb::handle out) const {
  const std::vector<ArrayInfo>& wanted = kernel_.inputs();
  const std::vector<ArrayInfo>& made = kernel_.outputs();
  if (inputs.size() != wanted.size() || wanted.size() + made.size() > Call::kMostArrays) return nb::none();
  Call call(*this);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!call.add_input(inputs[i], wanted[i])) return nb::none();
  }
  if (on_gpu_ && kernel_.would_compile(call.samples())) return nb::none();

  if (made.size() == 1) {
    nb::object output = out.is_none() ? call.new_output(made[0]) : nb::borrow(out);
    if (!call.add_output(output, made[0])) return nb::none();
    call.run();
    return output;
  }
  if (!out.is_none() && !(nb::isinstance<nb::tuple>(out) && nb::len(out) == made.size())) return nb::none();
  // As tuple.__new__ makes an instance of a subclass, without the named tuple's constructor in Python.
  const auto type = reinterpret_cast<PyTypeObject*>(result_type_.ptr());
  nb::list outputs;
  for (std::size_t i = 0; i < made.size(); ++i) {
    const nb::object output = out.is_none() ? call.new_output(made[i]) : nb::borrow(PyTuple_GET_ITEM(out.ptr(), i));
    if (!call.add_output(output, made[i])) return nb::none();
    outputs.append(output);
  }
  call.run();
  nb::object result = nb::steal(PyTuple_Type.tp_new(type, nb::make_tuple(outputs).ptr(), nullptr));
  if (!result.is_valid()) throw nb::python_error();
  return result;
}

}  // namespace dynjit::python
