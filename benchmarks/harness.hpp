// What every suite shares: the device, the choice of rows, the timing method, and the results.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cusolverDn.h>

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "gamhal/matrix.hpp"

namespace gamhal::bench {

/// Each throws on a failure, which fails the row that is running.
void require(cudaError_t status);
void require(cublasStatus_t status);
void require(cusolverStatus_t status);

std::shared_ptr<CUevent_st> make_event();

/// Such as "640x512".
std::string shape_name(std::initializer_list<Index> sizes);

struct Row {
  using Value = std::variant<double, Index, std::string>;

  std::string suite;
  std::string variant;
  std::string shape;
  std::optional<double> ms{};
  std::optional<double> peer_ms{};
  std::vector<std::pair<std::string, Value>> extras{};
  int checks = 0;
  bool failed = false;

  void note(const std::string& key, Value value) { extras.emplace_back(key, std::move(value)); }
  /// Notes a measured error, and fails the row unless it is within the limit.
  void check(const std::string& key, double measured, double limit);
  [[nodiscard]] bool verified() const { return checks > 0 && !failed; }
};

struct Settings {
  bool peers = true;
  bool once = false;
  double budget_ms = 25;
  std::function<bool(const std::string& variant_and_shape)> selects;
  std::function<void(const Row&)> print;
};

enum class Clock { device, wall };
using Action = std::function<void()>;

class Bench {
 public:
  Bench(Device& device, std::string suite, const Settings& settings)
      : device_(device), suite_(std::move(suite)), settings_(settings) {}

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] cudaStream_t stream() const { return device_.stream(); }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// Handles on `stream`, made on first use.
  cublasHandle_t blas();
  cusolverDnHandle_t solver();

  /// If the row is selected, has `measure` fill it in, and prints it. An exception fails only this row.
  void row(const std::string& variant, const std::string& shape, const std::function<void(Row&)>& measure) const;

  /// Sets the row's `peer_ms`, unless peers are off. An exception is noted, and leaves the row's own result standing.
  void peer(Row& row, const std::function<double()>& measure) const;

  /// The median milliseconds of `call`, after a warm-up. `prepare` has finished before each call's clock starts.
  /// `call` must include the wait for its own status.
  [[nodiscard]] double time(const Action& prepare, const Action& call, Clock clock = Clock::device) const;

  template <class T>
  [[nodiscard]] DeviceMatrix<T> matrix(Index rows, Index cols = 1, Index batch = 1) const {
    return DeviceMatrix<T>::create(device_, rows, cols, batch).value();
  }

  /// Queues a copy between any two places.
  template <class T>
  void copy(const T* source, T* target, Index count) const {
    require(cudaMemcpyAsync(static_cast<void*>(target), static_cast<const void*>(source),
                            static_cast<std::size_t>(count) * sizeof(T), cudaMemcpyDefault, stream()));
  }

  /// Queues a memset. The default gives NaN, so that an output which a call does not write cannot verify.
  template <class T>
  void fill_bytes(DeviceMatrix<T>& target, int byte = 0xff) const {
    require(cudaMemsetAsync(target.data(), byte, static_cast<std::size_t>(target.size()) * sizeof(T), stream()));
  }

 private:
  Device& device_;
  std::string suite_;
  const Settings& settings_;
  std::shared_ptr<cublasContext> blas_;
  std::shared_ptr<cusolverDnContext> solver_;
};

/// A value that rows share, made when the first selected row asks for it.
template <class Make>
class Lazy {
 public:
  explicit Lazy(Make make) : make_(std::move(make)) {}
  auto& operator()() {
    if (!value_) value_.emplace(make_());
    return *value_;
  }

 private:
  Make make_;
  std::optional<std::invoke_result_t<Make&>> value_;
};

using Suite = void (*)(Bench&);
std::map<std::string, Suite>& suites();

/// A suite's file ends with `const Registration registration("name", run);`.
struct Registration {
  Registration(const char* name, Suite suite) { suites().emplace(name, suite); }
};

}  // namespace gamhal::bench
