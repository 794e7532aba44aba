cuda_sources += files('engine.cpp')
kernel_sources += files(
  'kernels/block_inverses.cu',
  'kernels/block_sweeps.cu',
  'kernels/symmetric.cu',
  'kernels/vectors.cu',
)
