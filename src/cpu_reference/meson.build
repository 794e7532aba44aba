reference_sources = files(
  'algebra.cpp',
  'backend.cpp',
  'bin.cpp',
  'cholesky.cpp',
  'design.cpp',
  'family.cpp',
  'fp4.cpp',
  'indefinite.cpp',
  'model_matrix.cpp',
  'penalty.cpp',
  'pivoted_qr.cpp',
  'qr.cpp',
  'refinement.cpp',
  'symmetric_eigen.cpp',
)

libgamhal_reference = library(
  'gamhal_reference',
  reference_sources,
  include_directories: private_includes,
  dependencies: [gamhal_dep, eigen_dep],
  install_rpath: '$ORIGIN',
  kwargs: export_options,
)
gamhal_reference_dep = declare_dependency(link_with: libgamhal_reference, dependencies: gamhal_dep)
meson.override_dependency('gamhal-reference', gamhal_reference_dep)
