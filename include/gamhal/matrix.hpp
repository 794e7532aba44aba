// Move-only owners of one matrix or a batch, column-major with no padding, and copies between host and device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "gamhal/device.hpp"
#include "gamhal/view.hpp"

namespace gamhal {

namespace detail {

/// What Matrix and DeviceMatrix share. A default-made or moved-from owner is 0 × 0.
template <class T, Space S>
class Owner {
 public:
  Owner() = default;
  Owner(Owner&& other) noexcept : memory_(std::move(other.memory_)), view_(std::exchange(other.view_, {})) {}
  Owner& operator=(Owner&& other) noexcept {
    memory_ = std::move(other.memory_);
    view_ = std::exchange(other.view_, {});
    return *this;
  }
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() = default;

  [[nodiscard]] Index rows() const noexcept { return view_.rows; }
  [[nodiscard]] Index cols() const noexcept { return view_.cols; }
  [[nodiscard]] Index batch() const noexcept { return view_.batch; }
  [[nodiscard]] Index size() const noexcept { return view_.empty() ? 0 : view_.batch_stride * view_.batch; }
  [[nodiscard]] T* data() noexcept { return view_.data; }
  [[nodiscard]] const T* data() const noexcept { return view_.data; }

  [[nodiscard]] View<T, S> view() noexcept { return view_; }
  [[nodiscard]] View<const T, S> view() const noexcept { return view_; }
  operator View<T, S>() & noexcept { return view_; }
  operator View<const T, S>() const& noexcept { return view_; }

 protected:
  void adopt(std::shared_ptr<void> memory, Index m, Index n, Index count) noexcept {
    view_ = View<T, S>::col_major(static_cast<T*>(memory.get()), m, n).batched(count, m * n);
    memory_ = std::move(memory);
  }

 private:
  std::shared_ptr<void> memory_;
  View<T, S> view_;
};

}  // namespace detail

/// Host memory. T is float or double, or for the arrays of fp4.hpp, std::uint8_t or std::uint16_t.
template <class T>
class GAMHAL_API Matrix : public detail::Owner<T, Space::host> {
 public:
  /// All zeros. Errors: `invalid_argument`, `out_of_memory`.
  static Result<Matrix> create(Index rows, Index cols, Index batch = 1) noexcept;
  static Result<Matrix> copy_of(HostView<const T> source) noexcept;

  T& operator()(Index i, Index j = 0, Index k = 0) noexcept { return this->view()(i, j, k); }
  const T& operator()(Index i, Index j = 0, Index k = 0) const noexcept { return this->view()(i, j, k); }
  /// Every element, column by column and member by member.
  [[nodiscard]] std::span<T> elements() noexcept { return {this->data(), static_cast<std::size_t>(this->size())}; }
  [[nodiscard]] std::span<const T> elements() const noexcept {
    return {this->data(), static_cast<std::size_t>(this->size())};
  }
};

/// Device memory. T is as for Matrix. Work on other streams that uses it must end before it is destroyed.
template <class T>
class GAMHAL_API DeviceMatrix : public detail::Owner<T, Space::device> {
 public:
  /// The contents are unspecified. Errors: `invalid_argument`, `out_of_memory`.
  static Result<DeviceMatrix> create(Device& device, Index rows, Index cols, Index batch = 1) noexcept;
};

/// Queues a copy to the device. `source` may be changed as soon as the call returns. The shapes must agree.
GAMHAL_API Result<> upload(Device& device, HostView<const float> source, DeviceView<float> target) noexcept;
GAMHAL_API Result<> upload(Device& device, HostView<const double> source, DeviceView<double> target) noexcept;
GAMHAL_API Result<> upload(Device& device, HostView<const std::uint8_t> source,
                           DeviceView<std::uint8_t> target) noexcept;
GAMHAL_API Result<> upload(Device& device, HostView<const std::uint16_t> source,
                           DeviceView<std::uint16_t> target) noexcept;
/// The same, into a new matrix.
GAMHAL_API Result<DeviceMatrix<float>> upload(Device& device, HostView<const float> source) noexcept;
GAMHAL_API Result<DeviceMatrix<double>> upload(Device& device, HostView<const double> source) noexcept;
GAMHAL_API Result<DeviceMatrix<std::uint8_t>> upload(Device& device, HostView<const std::uint8_t> source) noexcept;
GAMHAL_API Result<DeviceMatrix<std::uint16_t>> upload(Device& device, HostView<const std::uint16_t> source) noexcept;

/// Copies to the host after the work already queued, and waits. The shapes must agree.
GAMHAL_API Result<> download(Device& device, DeviceView<const float> source, HostView<float> target) noexcept;
GAMHAL_API Result<> download(Device& device, DeviceView<const double> source, HostView<double> target) noexcept;
GAMHAL_API Result<> download(Device& device, DeviceView<const std::uint8_t> source,
                             HostView<std::uint8_t> target) noexcept;
GAMHAL_API Result<> download(Device& device, DeviceView<const std::uint16_t> source,
                             HostView<std::uint16_t> target) noexcept;
/// The same, into a new matrix.
GAMHAL_API Result<Matrix<float>> download(Device& device, DeviceView<const float> source) noexcept;
GAMHAL_API Result<Matrix<double>> download(Device& device, DeviceView<const double> source) noexcept;
GAMHAL_API Result<Matrix<std::uint8_t>> download(Device& device, DeviceView<const std::uint8_t> source) noexcept;
GAMHAL_API Result<Matrix<std::uint16_t>> download(Device& device, DeviceView<const std::uint16_t> source) noexcept;

}  // namespace gamhal
