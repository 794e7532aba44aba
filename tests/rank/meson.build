test_rank = executable(
  'test_rank',
  files('../fit/checks.cpp', 'checks.cpp', 'least_squares.cpp', 'pivoted_cholesky.cpp', 'pivoted_qr_plan.cpp'),
  files('routes.cpp', 'symmetric_eigen.cpp'),
  route_sources,
  include_directories: private_includes,
  dependencies: [test_support_dep, matrix_market_dep.partial_dependency(includes: true)],
  override_options: ['optimization=1'],
)
test('rank', test_rank, is_parallel: false, timeout: 600)
contract_tests += {'rank': test_rank}
