// Devices, buffers and copies.
#include <climits>

#include "c_abi/handles.hpp"
#include "c_abi/structs.hpp"
#include "c_abi/views.hpp"
#include "gamhal/handle.hpp"

using namespace gamhal;
using namespace gamhal::c_abi;

gamhal_status gamhal::make_handle(Result<Device> device, gamhal_device** out) noexcept {
  const char* function = device ? "make_handle" : device.assume_error().operation;
  return create(function, out, [&] { return gamhal_device{std::move(device).value()}; });
}

gamhal_status gamhal_cuda_device_count(int64_t* out) {
  return call(__func__, [&] {
    required("out", out) = 0;
    const BackendStatus status = backend_status();
    if (status.state != BackendState::ready) {
      throw BadResultAccess({.code = Errc::device_unavailable, .detail = status.reason});
    }
    *out = std::ssize(status.devices);
  });
}

gamhal_status gamhal_open_cuda(const gamhal_cuda_options* options, gamhal_device** out) {
  return create(__func__, out, [&] {
    const auto given = read_struct("options", options);
    CudaOptions chosen{.ordinal = narrowed("ordinal", given.ordinal, INT_MAX),
                       .kernels = narrowed("kernels", given.kernels, Kernels::vendor),
                       .copy_threads = narrowed("copy_threads", given.copy_threads, INT_MAX)};
    if (given.has_stream == 0 && given.stream != 0) refuse("stream is set, but has_stream is not");
    if (given.has_cache_bytes == 0 && given.cache_bytes != 0) refuse("cache_bytes is set, but has_cache_bytes is not");
    // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how other languages hold a stream.
    if (given.has_stream != 0) chosen.stream = reinterpret_cast<CUstream_st*>(given.stream);
    if (given.has_cache_bytes != 0) chosen.cache_bytes = narrowed("cache_bytes", given.cache_bytes, INT64_MAX);
    return gamhal_device{open_cuda(chosen).value()};
  });
}

void gamhal_device_destroy(gamhal_device* device) { delete device; }

const char* gamhal_device_name(const gamhal_device* device) {
  return device != nullptr ? device->device.info().name.c_str() : "";
}

int64_t gamhal_device_route_count(const gamhal_device* device) {
  return device != nullptr ? std::ssize(device->device.info().routes) : 0;
}

gamhal_status gamhal_device_route(const gamhal_device* device, int64_t index, gamhal_route* out) {
  return call(__func__, [&] {
    const auto& all = required("device", device).device.info().routes;
    const auto& [family, kernels, reason] = all[narrowed("index", index, std::ssize(all) - 1)];
    write_struct("out", gamhal_route{0, family.c_str(), static_cast<std::int64_t>(kernels), reason.c_str()},
                 required("out", out));
  });
}

uint64_t gamhal_device_stream(const gamhal_device* device) {
  return device != nullptr ? reinterpret_cast<std::uintptr_t>(device->device.stream()) : 0;
}

int64_t gamhal_device_cached_bytes(const gamhal_device* device) {
  return device != nullptr ? static_cast<int64_t>(device->device.cached_bytes()) : 0;
}

gamhal_status gamhal_device_synchronize(gamhal_device* device) {
  return call(__func__, [&] { device_of(device).synchronize().value(); });
}

gamhal_status gamhal_device_release_workspace(gamhal_device* device) {
  return call(__func__, [&] { device_of(device).release_workspace().value(); });
}

gamhal_status gamhal_buffer_create(gamhal_device* device, int32_t type, int64_t rows, int64_t cols, int64_t batch,
                                   gamhal_buffer** out) {
  return create(__func__, out, [&] {
    return with_element_type(type, [&]<class T>(T) {
      auto memory = DeviceMatrix<T>::create(device_of(device), rows, cols, batch).value();
      const gamhal_view view = untyped(memory.view());
      return gamhal_buffer{std::move(memory), view};
    });
  });
}

const gamhal_view* gamhal_buffer_view(const gamhal_buffer* buffer) {
  return buffer != nullptr ? &buffer->view : nullptr;
}

void gamhal_buffer_destroy(gamhal_buffer* buffer) { delete buffer; }

gamhal_status gamhal_upload(gamhal_device* device, const gamhal_view* source, const gamhal_view* target) {
  return call(__func__, [&] {
    with_element_type(required("source", source).type, [&]<class T>(T) {
      upload(device_of(device), on_host<const T>("source", source), typed<T, Space::device>("target", target)).value();
    });
  });
}

gamhal_status gamhal_download(gamhal_device* device, const gamhal_view* source, const gamhal_view* target) {
  return call(__func__, [&] {
    with_element_type(required("source", source).type, [&]<class T>(T) {
      download(device_of(device), typed<const T, Space::device>("source", source), on_host<T>("target", target))
          .value();
    });
  });
}
