qr_test_sources = files(
  'calls.cpp', 'checks.cpp', 'hard_inputs.cpp', 'least_squares.cpp', 'properties.cpp', 'range.cpp', 'routes.cpp',
)

test_qr = executable(
  'test_qr',
  qr_test_sources,
  route_sources,
  include_directories: private_includes,
  dependencies: [test_support_dep, matrix_market_dep.partial_dependency(includes: true)],
  override_options: test_options,
)
test('qr', test_qr, is_parallel: false, timeout: 600)
contract_tests += {'qr': test_qr}
