test_reml = executable(
  'test_reml',
  files('answers.cpp', 'c_functions.cpp', 'calls.cpp', 'models.cpp'),
  dependencies: test_support_dep,
  override_options: ['optimization=0'],
)
test('reml', test_reml, is_parallel: false, timeout: 600)
contract_tests += {'reml': test_reml}
