// gamhal._core: errors, devices and copies.
#include "calls.hpp"
#include "lenders.hpp"

namespace gamhal::python {

nb::python_error last_error() {
  gamhal_error error{.size = sizeof error};
  gamhal_last_error(&error);
  // A long message may have been cut inside a character, so Python decodes it.
  const nb::bytes message(gamhal_last_message());
  const nb::object raised = nb::module_::import_("gamhal._errors")
                                .attr("from_status")(error.code, message, error.pivot, error.member, error.call);
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
  return {};
}

namespace {

template <class Open>
Device open_device(int gpu, const Open& open) {
  gamhal_device* handle = nullptr;
  gamhal_status status = GAMHAL_OK;
  {
    const nb::gil_scoped_release released;
    status = open(&handle);
  }
  check(status);
  return {handle, gpu};
}

void bind_devices(nb::module_& m) {
  using std::int64_t;
  nb::class_<Device>(m, "Device")
      .def_prop_ro("name", [](const Device& device) { return gamhal_device_name(device.get()); })
      .def_prop_ro("stream", &Device::stream)
      .def_prop_ro("cached_bytes", [](const Device& device) { return gamhal_device_cached_bytes(device.get()); });
  def_struct<gamhal_cuda_options, int64_t, int64_t, std::uint64_t, int64_t, int64_t, int64_t, int64_t>(m,
                                                                                                       "CudaOptions");
  m.def("open_cuda", [](const gamhal_cuda_options& options) {
    return open_device(static_cast<int>(options.ordinal),
                       [&](gamhal_device** out) { return gamhal_open_cuda(&options, out); });
  });
  m.def("open_reference", [] { return open_device(no_gpu, gamhal_open_reference); });
  m.def("cuda_device_count", [] {
    int64_t count = 0;
    check(gamhal_cuda_device_count(&count));
    return count;
  });
  GAMHAL_DEF_CALL(device_synchronize);
  GAMHAL_DEF_CALL(device_release_workspace);
  GAMHAL_DEF_CALL(upload);
  GAMHAL_DEF_CALL(download);
}

}  // namespace
}  // namespace gamhal::python

NB_MODULE(_core, m) {  // NOLINT(performance-unnecessary-value-param)
  using namespace gamhal::python;
  nb::set_leak_warnings(false);  // The threads that outlive the interpreter keep their devices.
  m.def("version", gamhal_version);
  bind_devices(m);
  bind_views(m);
  bind_lenders(m);
  bind_shortcuts(m);
  bind_solvers(m);
  bind_fitting(m);
}
