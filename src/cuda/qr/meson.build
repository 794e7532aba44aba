route_sources += files('route.cpp')
cuda_sources += files('engine.cpp', 'tuned_engine.cpp', 'vendor_engine.cpp')
kernel_sources += files(
  'kernels/qr_columns.cu',
  'kernels/qr_gram_panel.cu',
  'kernels/qr_leaves.cu',
  'kernels/qr_left_looking.cu',
  'kernels/qr_multiply.cu',
  'kernels/qr_panel.cu',
  'kernels/qr_repair.cu',
  'kernels/qr_short.cu',
  'kernels/qr_small.cu',
  'kernels/qr_solve.cu',
  'kernels/qr_tiny.cu',
  'kernels/qr_update.cu',
  'kernels/qr_wide_update.cu',
)
crowded_kernel_sources += files('kernels/qr_left_looking_halves.cu')
