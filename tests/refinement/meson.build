refinement_test_sources = files(
  'arrival.cpp',
  'checks.cpp',
  'properties.cpp',
  'real_problems.cpp',
  'routes.cpp',
  'verdicts.cpp',
)

# The library hides the policy, so its test links the object itself.
test_refinement = executable(
  'test_refinement',
  refinement_test_sources + files('policy.cpp'),
  objects: libgamhal.extract_objects('hal/refinement_policy.cpp'),
  include_directories: private_includes,
  dependencies: test_support_dep,
  override_options: test_options,
)
test('refinement', test_refinement, is_parallel: false, timeout: 600)
contract_tests += {'refinement': test_refinement}
