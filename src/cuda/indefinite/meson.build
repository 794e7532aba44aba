route_sources += files('route.cpp')
cuda_sources += files('engine.cpp')
kernel_sources += files(
  'kernels/damping.cu',
  'kernels/pivoted_copies.cu',
  'kernels/pivoted_panel.cu',
  'kernels/pivoted_update.cu',
)
