libmatrix_market = static_library('matrix_market', 'matrix_market.cpp', 'text_reader.cpp',
                                  dependencies: [gamhal_dep, dependency('iconv')])
matrix_market_dep = declare_dependency(
  link_with: libmatrix_market,
  include_directories: include_directories('.'),
  dependencies: gamhal_dep,
)

# CLI11 and nlohmann-json are slow to compile, so one file includes each, and is only lightly optimized.
libexample = static_library(
  'example',
  'program.cpp',
  'report.cpp',
  dependencies: [gamhal_reference_dep, cli11_dep, json_dep],
  override_options: ['optimization=1'],
)
libsymmetric_system = static_library('symmetric_system', 'symmetric_system.cpp', dependencies: matrix_market_dep)
example_dep = declare_dependency(
  link_with: [libexample, libsymmetric_system],
  dependencies: [matrix_market_dep, gamhal_reference_dep],
)
