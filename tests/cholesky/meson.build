cholesky_test_sources = files(
  'calls.cpp',
  'checks.cpp',
  'condition.cpp',
  'execution.cpp',
  'failures.cpp',
  'hard_inputs.cpp',
  'large.cpp',
  'one_triangle.cpp',
  'panel_history.cpp',
  'properties.cpp',
  'routes.cpp',
  'scales.cpp',
)

test_cholesky = executable('test_cholesky', cholesky_test_sources, route_sources,
                           include_directories: private_includes, dependencies: test_support_dep,
                           override_options: test_options)
test('cholesky', test_cholesky, is_parallel: false, timeout: 600)
contract_tests += {'cholesky': test_cholesky}
