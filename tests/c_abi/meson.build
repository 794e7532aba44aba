libc_scenarios = static_library('c_scenarios', 'caller.cpp', 'fp4_scenario.cpp', 'scenarios.cpp',
                                dependencies: test_compile_dep, override_options: ['optimization=1'])

test_c_abi = executable('test_c_abi', 'calls.cpp', link_with: libc_scenarios, dependencies: test_support_dep,
                        override_options: ['optimization=0'])
test('c_abi', test_c_abi, is_parallel: false, timeout: 600)
contract_tests += {'c_abi': test_c_abi}
