test_fit = executable(
  'test_fit',
  files(
    'algebra.cpp',
    'checks.cpp',
    'execution.cpp',
    'family.cpp',
    'family_spec.cpp',
    'indefinite.cpp',
    'model_matrix.cpp',
    'penalty.cpp',
    'routes.cpp',
  ),
  files('long_sums.cpp', 'scales.cpp'),
  route_sources,
  include_directories: private_includes,
  dependencies: test_support_dep,
  override_options: test_options,
)
test('fit', test_fit, is_parallel: false, timeout: 600)
contract_tests += {'fit': test_fit}
