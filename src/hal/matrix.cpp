#include "gamhal/matrix.hpp"

#include <array>
#include <cstdlib>

#include "gamhal/bin.hpp"
#include "hal/arguments.hpp"
#include "hal/device.hpp"

namespace gamhal {

template <class T>
Result<Matrix<T>> Matrix<T>::create(Index rows, Index cols, Index batch) noexcept {
  return hal::public_call("Matrix::create", [&]() -> Result<Matrix> {
    GAMHAL_TRY(const std::size_t bytes, hal::dense_bytes({rows, cols, batch}, sizeof(T)));
    std::shared_ptr<void> memory;
    if (bytes != 0) {
      // NOLINTNEXTLINE(cppcoreguidelines-no-malloc): calloc zeroes a large matrix without touching its pages.
      memory.reset(std::calloc(bytes, 1), std::free);
      if (!memory) return Error{.code = Errc::out_of_memory, .detail = std::to_string(bytes) + " bytes on the host"};
    }
    Matrix matrix;
    matrix.adopt(std::move(memory), rows, cols, batch);
    return matrix;
  });
}

template <class T>
Result<Matrix<T>> Matrix<T>::copy_of(HostView<const T> source) noexcept {
  return hal::public_call("Matrix::copy_of", [&]() -> Result<Matrix> {
    GAMHAL_TRY(hal::check_host_view("source", source));
    GAMHAL_TRY(Matrix matrix, create(source.rows, source.cols, source.batch));
    if (source.empty()) return matrix;
    for (Index k = 0; k < source.batch; ++k) {
      for (Index j = 0; j < source.cols; ++j) {
        for (Index i = 0; i < source.rows; ++i) matrix(i, j, k) = source(i, j, k);
      }
    }
    return matrix;
  });
}

template <class T>
Result<DeviceMatrix<T>> DeviceMatrix<T>::create(Device& device, Index rows, Index cols, Index batch) noexcept {
  return hal::public_call("DeviceMatrix::create", [&]() -> Result<DeviceMatrix> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(const std::size_t bytes, hal::dense_bytes({rows, cols, batch}, sizeof(T)));
    std::shared_ptr<void> memory;
    if (bytes != 0) {
      GAMHAL_TRY(memory, backend->allocate(bytes));
    }
    DeviceMatrix matrix;
    matrix.adopt(std::move(memory), rows, cols, batch);
    return matrix;
  });
}

template class Matrix<float>;
template class Matrix<double>;
template class Matrix<std::uint8_t>;
template class Matrix<std::uint16_t>;
template class Matrix<std::int32_t>;
template class DeviceMatrix<float>;
template class DeviceMatrix<double>;
template class DeviceMatrix<std::uint8_t>;
template class DeviceMatrix<std::uint16_t>;
template class DeviceMatrix<std::int32_t>;

namespace {

template <class T>
Result<> upload_into(Device& device, HostView<const T> source, DeviceView<T> target) noexcept {
  return hal::public_call("upload", [&]() -> Result<> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::check_host_view("source", source));
    GAMHAL_TRY(hal::Arguments(*backend).required("target", target, hal::shape_of(source)));
    return backend->upload(std::array{hal::Transfer::between(source, target)});
  });
}

template <class T>
Result<> download_into(Device& device, DeviceView<const T> source, HostView<T> target) noexcept {
  return hal::public_call("download", [&]() -> Result<> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::check_host_view("target", target));
    GAMHAL_TRY(hal::Arguments(*backend).required("source", source, hal::shape_of(target)));
    return backend->download(std::array{hal::Transfer::between(target, source)});
  });
}

template <class T>
Result<DeviceMatrix<T>> upload_new(Device& device, HostView<const T> source) noexcept {
  return hal::public_call("upload", [&]() -> Result<DeviceMatrix<T>> {
    GAMHAL_TRY(auto target, DeviceMatrix<T>::create(device, source.rows, source.cols, source.batch));
    GAMHAL_TRY(upload_into(device, source, target.view()));
    return target;
  });
}

template <class T>
Result<Matrix<T>> download_new(Device& device, DeviceView<const T> source) noexcept {
  return hal::public_call("download", [&]() -> Result<Matrix<T>> {
    GAMHAL_TRY(auto target, Matrix<T>::create(source.rows, source.cols, source.batch));
    GAMHAL_TRY(download_into(device, source, target.view()));
    return target;
  });
}

}  // namespace

Result<> upload(Device& device, HostView<const float> source, DeviceView<float> target) noexcept {
  return upload_into(device, source, target);
}
Result<> upload(Device& device, HostView<const double> source, DeviceView<double> target) noexcept {
  return upload_into(device, source, target);
}
Result<> upload(Device& device, HostView<const std::uint8_t> source, DeviceView<std::uint8_t> target) noexcept {
  return upload_into(device, source, target);
}
Result<> upload(Device& device, HostView<const std::uint16_t> source, DeviceView<std::uint16_t> target) noexcept {
  return upload_into(device, source, target);
}
Result<> upload(Device& device, HostView<const std::int32_t> source, DeviceView<std::int32_t> target) noexcept {
  return upload_into(device, source, target);
}
Result<DeviceMatrix<float>> upload(Device& device, HostView<const float> source) noexcept {
  return upload_new(device, source);
}
Result<DeviceMatrix<double>> upload(Device& device, HostView<const double> source) noexcept {
  return upload_new(device, source);
}
Result<DeviceMatrix<std::uint8_t>> upload(Device& device, HostView<const std::uint8_t> source) noexcept {
  return upload_new(device, source);
}
Result<DeviceMatrix<std::uint16_t>> upload(Device& device, HostView<const std::uint16_t> source) noexcept {
  return upload_new(device, source);
}
Result<DeviceMatrix<std::int32_t>> upload(Device& device, HostView<const std::int32_t> source) noexcept {
  return upload_new(device, source);
}

Result<> download(Device& device, DeviceView<const float> source, HostView<float> target) noexcept {
  return download_into(device, source, target);
}
Result<> download(Device& device, DeviceView<const double> source, HostView<double> target) noexcept {
  return download_into(device, source, target);
}
Result<> download(Device& device, DeviceView<const std::uint8_t> source, HostView<std::uint8_t> target) noexcept {
  return download_into(device, source, target);
}
Result<> download(Device& device, DeviceView<const std::uint16_t> source, HostView<std::uint16_t> target) noexcept {
  return download_into(device, source, target);
}
Result<> download(Device& device, DeviceView<const std::int32_t> source, HostView<std::int32_t> target) noexcept {
  return download_into(device, source, target);
}
Result<Matrix<float>> download(Device& device, DeviceView<const float> source) noexcept {
  return download_new(device, source);
}
Result<Matrix<double>> download(Device& device, DeviceView<const double> source) noexcept {
  return download_new(device, source);
}
Result<Matrix<std::uint8_t>> download(Device& device, DeviceView<const std::uint8_t> source) noexcept {
  return download_new(device, source);
}
Result<Matrix<std::uint16_t>> download(Device& device, DeviceView<const std::uint16_t> source) noexcept {
  return download_new(device, source);
}
Result<Matrix<std::int32_t>> download(Device& device, DeviceView<const std::int32_t> source) noexcept {
  return download_new(device, source);
}

}  // namespace gamhal
