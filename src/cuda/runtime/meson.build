route_sources += files('gpu_traits.cpp')
cuda_sources += files(
  'backend.cpp',
  'blas.cpp',
  'context.cpp',
  'discovery.cpp',
  'errors.cpp',
  'failure_log.cpp',
  'memory_pool.cpp',
  'side_stream.cpp',
)
tuning_source = files('tuning.cpp')
