route_sources += files('route.cpp')
cuda_sources += files('engine.cpp', 'panels.cpp', 'small_engine.cpp', 'tiled_engine.cpp', 'vendor_engine.cpp')
kernel_sources += files(
  'kernels/block.cu',
  'kernels/inverse.cu',
  'kernels/pivots.cu',
  'kernels/registers.cu',
  'kernels/sweeps.cu',
  'kernels/tiles.cu',
)
