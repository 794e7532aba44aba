#include "c_abi/fp4_scenario.hpp"

#include "support/harness.hpp"

namespace gamhal::test {
namespace {

/// A column on the device, whose elements all start as one value.
template <class T>
class Column {
 public:
  Column(gamhal_device* device, Index size, T value) : device_(device), values_(size, value) {
    gamhal_buffer* buffer = nullptr;
    call(gamhal_buffer_create, device, type, size, 1, 1, &buffer);
    buffer_.reset(buffer);
    const gamhal_view source = host();
    call(gamhal_upload, device, &source, column());
    row_ = *column();
    std::swap(row_.rows, row_.cols);
    std::swap(row_.row_stride, row_.col_stride);
  }

  [[nodiscard]] const gamhal_view* column() const { return gamhal_buffer_view(buffer_.get()); }
  [[nodiscard]] const gamhal_view* row() const { return &row_; }

  void expect_all(T value) {
    const gamhal_view target = host();
    call(gamhal_download, device_, column(), &target);
    expect(values_ == std::vector<T>(values_.size(), value), "the known bits");
  }

 private:
  static constexpr std::int32_t type = sizeof(T) == 1 ? GAMHAL_U8 : sizeof(T) == 2 ? GAMHAL_U16 : GAMHAL_F32;

  gamhal_view host() {
    return {values_.data(), type, GAMHAL_HOST, std::ssize(values_), 1, 1, 1, std::ssize(values_), 0};
  }

  gamhal_device* device_;
  std::vector<T> values_;
  Owned<gamhal_buffer> buffer_{nullptr, gamhal_buffer_destroy};
  gamhal_view row_{};
};

constexpr Index k = 32;

void nvfp4_functions(gamhal_device* device) {
  Index bytes = 0;
  call(gamhal_tiled_scale_bytes, GAMHAL_NVFP4, 1, k, &bytes);
  const Column<std::uint8_t> ones(device, k / 2, 0x22);
  const Column<std::uint8_t> plain(device, 2, 0x38);
  const Column<std::uint8_t> tiled(device, bytes, 0);
  Column<std::uint8_t> back(device, 2, 0);
  call(gamhal_tile_scales, device, GAMHAL_NVFP4, plain.row(), tiled.column());
  call(gamhal_untile_scales, device, GAMHAL_NVFP4, tiled.column(), back.row());
  back.expect_all(0x38);

  // Both sums are 32, which SiLU leaves as it is.
  const gamhal_fp4_view x{*ones.row(), *tiled.column(), GAMHAL_SCALES_TILED};
  Column<std::uint16_t> c(device, 1, 0);
  call(gamhal_nvfp4_dual_gemm, device, &x, &x, &x, c.row(), nullptr);
  c.expect_all(0x6400);  // 1024

  const Column<float> a_scale(device, 1, 4);
  const Column<float> b1_scale(device, 1, 0.5F);
  const Column<float> b2_scale(device, 1, -0.75F);
  const gamhal_dual_gemm_options options{sizeof options, a_scale.row(), b1_scale.row(), b2_scale.row()};
  call(gamhal_nvfp4_dual_gemm, device, &x, &x, &x, c.row(), &options);
  c.expect_all(0xee00);  // 64 times -96
}

void mxfp4_functions(gamhal_device* device) {
  const Column<std::uint16_t> ones(device, k, 0x3f80);
  Column<std::uint8_t> codes(device, k / 2, 0);
  const Column<std::uint8_t> scale(device, 1, 0);
  const gamhal_fp4_view x{*codes.row(), *scale.row(), GAMHAL_SCALES_PLAIN};
  call(gamhal_mxfp4_quantize, device, ones.row(), &x);
  codes.expect_all(0x66);

  Column<std::uint16_t> values(device, k, 0);
  call(gamhal_fp4_dequantize, device, GAMHAL_MXFP4, &x, values.row());
  values.expect_all(0x3f80);

  Column<std::uint16_t> c(device, 1, 0);
  call(gamhal_mxfp4_gemm, device, ones.row(), &x, c.row());
  c.expect_all(0x4200);  // 32
}

}  // namespace

void fp4_functions(const Placement& at, Index /*n*/) {
  nvfp4_functions(at.device);
  mxfp4_functions(at.device);
}

}  // namespace gamhal::test
