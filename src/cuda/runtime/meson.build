route_sources += files('gpu_traits.cpp')
cuda_sources += files(
  'backend.cpp',
  'blas.cpp',
  'context.cpp',
  'device_scope.cpp',
  'discovery.cpp',
  'errors.cpp',
  'failure_log.cpp',
  'memory_pool.cpp',
  'routes.cpp',
  'side_stream.cpp',
  'vendor.cpp',
)
tuning_source = files('tuning.cpp')
vendor_files_source = files('vendor_files.cpp')
