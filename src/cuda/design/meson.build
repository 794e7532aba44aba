route_sources += files('route.cpp')
cuda_sources += files('engine.cpp', 'program.cpp', 'row_orders.cpp', 'storage.cpp', 'terms.cpp')
kernel_sources += files(
  'kernels/design_blocks.cu',
  'kernels/design_products.cu',
  'kernels/design_rows.cu',
  'kernels/design_setup.cu',
)
