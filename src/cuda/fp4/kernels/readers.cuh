// How a lane of a product kernel reads one row of an operand.
//
// K is cut into stages of 128. Four adjacent lanes share a row, and lane t of them takes values 32t to 32t + 31 of each
// stage: whole blocks, so that no scale crosses lanes. Past the last row a reader repeats it; past K it reads zeros.
#pragma once

#include "cuda/fp4/kernels/decode.cuh"
#include "cuda/fp4/kernels/tiles.hpp"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/primitives/ptx/streaming.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::fp4 {

inline constexpr int piece_depth = 32;

__device__ __forceinline__ int piece_start() { return lane_id() % 4 * piece_depth; }

__device__ __forceinline__ void load_words(const void* aligned, Word* words) {
  const uint4 loaded = __ldg(static_cast<const uint4*>(aligned));
  words[0] = loaded.x;
  words[1] = loaded.y;
  words[2] = loaded.z;
  words[3] = loaded.w;
}

/// Reads codes and scales. `Aligned` promises what `is_aligned` in fp4_route.hpp checks.
template <Fp4Format Format, bool Aligned>
class PackedReader {
 public:
  using Operand = hal::Fp4Source;

  struct Piece {
    Word codes[4];
    Word scales;

    __device__ void expand(Pairs (&words)[4]) const {
      const Decoder<Format> decode(scales);
#pragma unroll
      for (int i = 0; i < 4; ++i) decode(i, codes[i], words[i]);
    }
  };

  PackedReader() = default;
  __device__ PackedReader(const Operand& operand, Index row, Index member) : tiled_(operand.scales.tiled()) {
    row = min(row, operand.rows() - 1);
    auto scales = operand.scales;
    scales.format = Format;  // Now a constant.
    codes_ = operand.codes.address(row, 0, member) + piece_start() / 2;
    scales_ = scales.address(row, piece_start() / block, member);
  }

  /// `left` is K less `piece_start()`.
  [[nodiscard]] __device__ Piece load(int stage, int left) const {
    Piece piece{};
    left -= stage * stage_depth;
    if (left <= 0) return piece;
    const std::uint8_t* codes = codes_at(stage);
    const std::uint8_t* scales = scales_ + scale_offset(stage);
    if constexpr (Aligned) {
      load_words(codes, piece.codes);
      piece.scales = block == piece_depth ? __ldg(scales) : __ldg(reinterpret_cast<const std::uint16_t*>(scales));
    } else {
#pragma unroll
      for (int b = 0; b < piece_depth / 2; ++b) {
        if (2 * b < left) piece.codes[b / 4] |= Word{codes[b]} << (b % 4 * 8);
      }
      piece.scales = scales[0];
      if (block < piece_depth && block < left) piece.scales |= Word{scales[1]} << 8U;
    }
    return piece;
  }

  /// Starts copying a piece to shared memory. Its scales come in the aligned word that holds them.
  __device__ void send(int stage, int left, uint4& codes, Word& scales) const {
    if constexpr (Aligned) {
      const bool inside = stage * stage_depth < left;
      const std::uint8_t* word = scales_ - place_in_word(0) + (scale_offset(stage) & ~std::uint64_t{3});
      ptx::copy_async_streaming(&codes, codes_at(stage), inside);
      ptx::copy_async_element(&scales, reinterpret_cast<const Word*>(word), inside);
    }
  }

  /// The piece that `send` copied. One that is not aligned is loaded now.
  [[nodiscard]] __device__ Piece receive(int stage, int left, const uint4& codes, const Word& scales) const {
    if constexpr (Aligned) {
      const uint4 words = codes;
      return {{words.x, words.y, words.z, words.w},
              scales >> 8 * place_in_word(stage) & (block < piece_depth ? 0xffffU : 0xffU)};
    } else {
      return load(stage, left);
    }
  }

  __device__ void prefetch(int stage, int left) const {
    if (stage * stage_depth >= left) return;
    ptx::prefetch(codes_at(stage));
    ptx::prefetch(scales_ + scale_offset(stage));
  }

 private:
  static constexpr int block = hal::block_of(Format);

  /// Only tiled MXFP4 scales move within their words from stage to stage, and they never cross into the next.
  [[nodiscard]] __device__ unsigned place_in_word(int stage) const {
    const unsigned first = reinterpret_cast<std::uintptr_t>(scales_) % sizeof(Word);
    return Format == Fp4Format::mxfp4 ? first + scale_offset(stage) % sizeof(Word) : first;
  }
  [[nodiscard]] __device__ const std::uint8_t* codes_at(int stage) const {
    return codes_ + static_cast<unsigned>(stage * (stage_depth / 2));
  }
  [[nodiscard]] __device__ std::uint64_t scale_offset(int stage) const {
    const std::uint64_t column = static_cast<unsigned>(stage) * std::uint64_t{stage_depth / block};
    return tiled_ ? hal::tiled_column_offset(Format, column) : column;
  }

  const std::uint8_t* codes_ = nullptr;
  const std::uint8_t* scales_ = nullptr;
  bool tiled_ = false;
};

/// Reads bf16 values, and rounds them to what quantizing to MXFP4 and decoding would give.
template <bool Aligned>
class QuantizingReader {
 public:
  using Operand = DeviceView<const std::uint16_t>;

  struct Piece {
    Word values[16];

    /// With p the larger of the scale and a value's power of two, E2M1's spacing there is p / 2. So is bf16's near
    /// 96 p, and adding and subtracting that does the rounding. The scale keeps every value below 7, so none saturates.
    __device__ void expand(Pairs (&words)[4]) const {
      Word x[16];
      Word widest[4];
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        x[i] = values[i];
        widest[i % 4] = i < 4 ? x[i] : ptx::larger_bf16x2(widest[i % 4], x[i]);
      }
      const Word both =
          ptx::larger_bf16x2(ptx::larger_bf16x2(widest[0], widest[1]), ptx::larger_bf16x2(widest[2], widest[3]));
      const Word largest = max(both & 0x7fffU, both >> 16U & 0x7fffU);

      // From 2¹²² on, 96 p would overflow, so the block is rounded 2¹⁶ times smaller.
      const bool huge = largest >= 0x7c80;
      if (huge) scale(x, twice(0x3780));
      const Word least = max((scale_for(largest) - (huge ? 16 : 0)) * twice(0x80), twice(0x40));
#pragma unroll
      for (Word& pair : x) {
        const Word p = ptx::larger_bf16x2(pair & twice(0x7f80), least);
        pair = ptx::fma_bf16x2(p, twice(0xc2c0), ptx::fma_bf16x2(p, twice(0x42c0), pair));
      }
      if (huge) scale(x, largest >= 0x7f80 ? twice(0x7fc0) : twice(0x4780));

#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const int first = i / 4 * 4 + i % 4 / 2;
        words[i / 4][i % 4] = __byte_perm(x[first], x[first + 2], i % 2 == 0 ? 0x5410 : 0x7632);
      }
    }
  };

  QuantizingReader() = default;
  __device__ QuantizingReader(const Operand& operand, Index row, Index member)
      : values_(operand.address(min(row, operand.rows - 1), 0, member) + piece_start()) {}

  [[nodiscard]] __device__ Piece load(int stage, int left) const {
    Piece piece{};
    if (stage * stage_depth >= left) return piece;
    const std::uint16_t* values = values_at(stage);
#pragma unroll
    for (Index i = 0; i < 16; i += Aligned ? 4 : 1) {
      if constexpr (Aligned) {
        load_words(values + 2 * i, piece.values + i);
      } else {
        piece.values[i] = values[2 * i] | Word{values[2 * i + 1]} << 16U;
      }
    }
    return piece;
  }

  __device__ void prefetch(int stage, int left) const {
    if (stage * stage_depth < left) ptx::prefetch(values_at(stage));
  }

 private:
  [[nodiscard]] __device__ const std::uint16_t* values_at(int stage) const {
    return values_ + static_cast<unsigned>(stage * stage_depth);
  }
  static __device__ void scale(Word (&pairs)[16], Word factor) {
#pragma unroll
    for (Word& pair : pairs) pair = multiply_bf16(pair, factor);
  }

  const std::uint16_t* values_ = nullptr;
};

/// The corner of a block's tile of C. Blocks that share weights are adjacent, so that they run at the same time.
struct Corner {
  Index token;
  Index column;
  Index member;
};

template <int Tokens, int Columns>
__device__ __forceinline__ Corner corner_of_block(const DeviceView<std::uint16_t>& c) {
  const auto down = static_cast<unsigned>(static_cast<std::uint64_t>(c.rows + Tokens - 1) / Tokens);
  const auto across = static_cast<unsigned>(static_cast<std::uint64_t>(c.cols + Columns - 1) / Columns);
  const unsigned rest = blockIdx.x / down;
  return {Index{blockIdx.x % down} * Tokens, Index{rest % across} * Columns, rest / across};
}

}  // namespace gamhal::cuda::fp4
