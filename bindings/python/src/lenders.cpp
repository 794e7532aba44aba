// Borrows the commonest arrays with no Python code: those that are ready for use on the Device's stream as they are.
// Any other array goes to its Place.
#include "lenders.hpp"

#include <array>

namespace gamhal::python {
namespace {

/// A tuple of sizes or strides.
class Extents {
 public:
  static constexpr std::size_t most = 64;

  explicit Extents(const nb::tuple& given) : size_(given.size()) {
    for (std::size_t k = 0; k < size_; ++k) values_.at(k) = nb::cast<std::int64_t>(given[k]);
  }

  operator Sizes() const { return {values_.data(), size_}; }  // NOLINT(google-explicit-constructor)

 private:
  std::array<std::int64_t, most> values_;
  std::size_t size_;
};

/// For one type of array. `places` gives the Place of a GPU's number, or of None for the host.
class Lender {
 public:
  explicit Lender(nb::callable places) : places_(std::move(places)) {}
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;
  virtual ~Lender() = default;

  [[nodiscard]] virtual Loan lend(nb::handle array, const Device& device, std::int64_t lead) const = 0;
  /// Of the first element, if that is quicker to find than a loan; otherwise null.
  [[nodiscard]] virtual const void* address(nb::handle /*array*/) const { return nullptr; }

 protected:
  [[nodiscard]] nb::object place(int gpu) const {
    if (!latest_.is_valid() || gpu != latest_gpu_) {
      latest_ = gpu == no_gpu ? places_(nb::none()) : places_(gpu);
      latest_gpu_ = gpu;
    }
    return latest_;
  }

 private:
  nb::callable places_;
  mutable nb::object latest_;
  mutable int latest_gpu_ = no_gpu;
};

class NumpyLender final : public Lender {
 public:
  using Lender::Lender;

  [[nodiscard]] Loan lend(nb::handle array, const Device& /*device*/, std::int64_t lead) const override {
    try {
      View view = host_view(nb::borrow(array), place(no_gpu), lead);
      if (view.view.type != 0) return view;
    } catch (const nb::python_error&) {  // NOLINT(bugprone-empty-catch): the Place names the type.
    }
    return {};
  }
};

class DeviceArrayLender final : public Lender {
 public:
  using Lender::Lender;

  [[nodiscard]] Loan lend(nb::handle array, const Device& device, std::int64_t lead) const override {
    static const nb::handle buffer_name = name_of("_buffer");
    static const nb::handle shape_name = name_of("_shape");
    const auto& buffer = nb::cast<const Buffer&>(array.attr(buffer_name));
    if (!device.works_on(buffer.device().gpu(), buffer.device().stream())) return {};
    return strided_view(array, place(device.gpu()), lead, *gamhal_buffer_view(buffer.get()),
                        Extents(array.attr(shape_name)));
  }
};

/// Version 1 of DLPack's table of C functions, which PyTorch has from 2.10 on.
struct ExchangeApi {
  std::uint32_t major, minor;
  const ExchangeApi* older;
  void (*allocate)(), (*to_managed)(), (*from_managed)();
  int (*describe)(void* array, nb::dlpack::dltensor* out);
  int (*current_stream)(std::int32_t device_type, std::int32_t gpu, void** out);
};

class TorchLender final : public Lender {
 public:
  TorchLender(nb::callable places, const nb::capsule& table)
      : Lender(std::move(places)), api_(static_cast<const ExchangeApi*>(table.data("dlpack_exchange_api"))) {
    while (api_ != nullptr && api_->major != 1) api_ = api_->older;
  }

  [[nodiscard]] Loan lend(nb::handle array, const Device& device, std::int64_t lead) const override {
    static const nb::handle requires_grad = name_of("requires_grad");
    static const nb::handle is_neg = name_of("is_neg");
    if (api_ == nullptr || api_->describe == nullptr) return {};
    if (!array.attr(requires_grad).is(Py_False) || !array.attr(is_neg)().is(Py_False)) return {};
    nb::dlpack::dltensor tensor;
    if (failed(api_->describe(array.ptr(), &tensor))) return {};
    const auto [kind, gpu] = tensor.device;
    if (kind == nb::device::cpu::value) return tensor_view(array, place(no_gpu), lead, tensor, false);
    void* stream = nullptr;
    if (kind != nb::device::cuda::value || failed(api_->current_stream(kind, gpu, &stream))) return {};
    if (!device.works_on(gpu, reinterpret_cast<std::uintptr_t>(stream))) return {};
    return tensor_view(array, place(gpu), lead, tensor, true);
  }

  [[nodiscard]] const void* address(nb::handle array) const override {
    nb::dlpack::dltensor tensor;
    if (failed(api_->describe(array.ptr(), &tensor))) return nullptr;
    return static_cast<const char*>(tensor.data) + tensor.byte_offset;
  }

 private:
  static bool failed(int status) {
    if (status != 0) PyErr_Clear();
    return status != 0;
  }

  const ExchangeApi* api_;
};

class CupyLender final : public Lender {
 public:
  CupyLender(nb::callable places, nb::callable current_stream, nb::dict types)
      : Lender(std::move(places)), current_stream_(std::move(current_stream)), types_(std::move(types)) {}

  [[nodiscard]] Loan lend(nb::handle array, const Device& device, std::int64_t lead) const override {
    static const nb::handle device_id = name_of("device_id");
    static const nb::handle dtype = name_of("dtype");
    static const nb::handle shape = name_of("shape");
    static const nb::handle strides = name_of("strides");
    const auto gpu = nb::cast<int>(array.attr(data_).attr(device_id));
    const nb::object type = types_.get(array.attr(dtype), nb::none());
    if (type.is_none() || gpu != device.gpu()) return {};
    if (!device.works_on(gpu, nb::cast<std::uint64_t>(current_stream_(gpu).attr(ptr_)))) return {};
    const gamhal_view first{address(array), nb::cast<std::int32_t>(type), GAMHAL_DEVICE};
    return strided_view(array, place(gpu), lead, first, Extents(array.attr(shape)), Extents(array.attr(strides)), true);
  }

  [[nodiscard]] const void* address(nb::handle array) const override {
    return PyLong_AsVoidPtr(array.attr(data_).attr(ptr_).ptr());
  }

 private:
  nb::handle data_ = name_of("data");
  nb::handle ptr_ = name_of("ptr");
  nb::callable current_stream_;
  nb::dict types_;
};

/// What `set_places` was given. They are never freed.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
nb::handle lenders, place_of;

}  // namespace

Loan lend(nb::handle array, const Device& device, std::int64_t lead) {
  const nb::handle lender = PyDict_GetItem(lenders.ptr(), array.type().ptr());
  return lender.is_valid() ? nb::cast<const Lender&>(lender).lend(array, device, lead) : Loan();
}

View borrow(nb::handle name, nb::handle array, nb::handle device, std::int64_t lead) {
  // The first Place of a type brings its lender.
  const nb::object place = PyDict_Contains(lenders.ptr(), array.type().ptr()) ? nb::object() : place_of(array);
  if (Loan loan = lend(array, handle_of(device), lead)) return std::move(*loan);
  return nb::cast<View>((place.is_valid() ? place : place_of(array)).attr("view")(name, array, device, lead));
}

View fresh_like(const View& lent, const nb::tuple& shape, std::int32_t type, nb::handle device, std::int64_t lead) {
  static const nb::handle empty = name_of("empty");
  static const nb::handle out = name_of("out");
  const nb::object made = lent.place.attr(empty)(shape, type, device);
  if (made.type().is(lent.array.type())) {
    const auto& lender = nb::cast<const Lender&>(nb::handle(PyDict_GetItem(lenders.ptr(), made.type().ptr())));
    if (const void* data = lender.address(made)) {
      return strided_view(made, lent.place, lead, {data, type, lent.view.space}, Extents(shape));
    }
  }
  return borrow(out, made, device, lead);
}

void bind_lenders(nb::module_& m) {
  const nb::class_<Lender> base(m, "Lender");
  nb::class_<NumpyLender, Lender>(m, "NumpyLender").def(nb::init<nb::callable>());
  nb::class_<DeviceArrayLender, Lender>(m, "DeviceArrayLender").def(nb::init<nb::callable>());
  nb::class_<TorchLender, Lender>(m, "TorchLender").def(nb::init<nb::callable, nb::capsule>());
  nb::class_<CupyLender, Lender>(m, "CupyLender").def(nb::init<nb::callable, nb::callable, nb::dict>());
  m.def("set_places", [](nb::dict by_type, nb::callable locate) {
    lenders = by_type.release();
    place_of = locate.release();
  });
  m.def("borrow", borrow, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
}

}  // namespace gamhal::python
