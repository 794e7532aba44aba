fp4_test_sources = files('calls.cpp', 'conversions.cpp', 'model.cpp', 'products.cpp', 'routes.cpp')

test_fp4 = executable(
  'test_fp4',
  fp4_test_sources + route_sources,
  include_directories: private_includes,
  dependencies: test_support_dep,
  override_options: test_options,
)
test('fp4', test_fp4, is_parallel: false, timeout: 600)
contract_tests += {'fp4': test_fp4}
