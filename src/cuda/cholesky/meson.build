route_sources += files('route.cpp')
cuda_sources += files('engine.cpp', 'panels.cpp', 'small_engine.cpp', 'tiled_engine.cpp', 'vendor_engine.cpp')
kernel_sources += files(
  'kernels/alone.cu',
  'kernels/block.cu',
  'kernels/condition.cu',
  'kernels/inverse.cu',
  'kernels/inverse_product.cu',
  'kernels/pivots.cu',
  'kernels/registers.cu',
  'kernels/sweeps.cu',
  'kernels/tile_chain.cu',
  'kernels/tile_solve.cu',
  'kernels/tiles.cu',
)
hopper_kernel_sources += files(
  'kernels/trailing.cu',
  'kernels/trailing_split.cu',
  'kernels/wide_tiles_fp32.cu',
  'kernels/wide_tiles_fp64.cu',
)
kernel_sources += files('kernels/weak_pivots.cu')
