doctest_dep = dependency('doctest', include_type: 'system')

# Everything a test source needs to compile. It links no backend.
test_compile_dep = declare_dependency(
  include_directories: [public_includes, include_directories('..')],
  dependencies: [doctest_dep, outcome_dep, threads_dep],
)
# The checks in higher precision are slow unless optimized, and slow to compile if also sanitized.
test_options = [get_option('b_sanitize') == 'none' ? 'optimization=2' : 'optimization=1']

libtest_support = static_library(
  'test_support',
  files('accuracy.cpp', 'arrays.cpp', 'harness.cpp', 'main.cpp', 'parallel.cpp', 'real_data.cpp', 'spd.cpp'),
  files('child.cpp'),
  objects: libmatrix_market.extract_all_objects(recursive: false),
  cpp_args: '-DGAMHAL_DEFAULT_DATA="@0@"'.format(meson.project_source_root() / '..' / 'shared' / 'data'),
  dependencies: [
    test_compile_dep,
    matrix_market_dep.partial_dependency(includes: true),
    dependency('nlohmann_json', include_type: 'system'),
  ],
  override_options: test_options,
)

# The only test code that calls the CUDA runtime.
libtest_cuda_tools = static_library(
  'test_cuda_tools',
  have_cuda ? 'cuda_tools.cpp' : 'no_cuda_tools.cpp',
  include_directories: private_includes,
  dependencies: [test_compile_dep, cuda_dep],
  override_options: test_options,
)

test_support_dep = declare_dependency(
  link_with: [libtest_support, libtest_cuda_tools],
  dependencies: [test_compile_dep, gamhal_reference_dep],
)
