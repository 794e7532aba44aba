core_test_sources = files(
  'devices.cpp',
  'eigen_views.cpp',
  'host_solves.cpp',
  'measures.cpp',
  'memory.cpp',
  'routes.cpp',
  'sharing.cpp',
  'transfers.cpp',
  'validation.cpp',
  'values.cpp',
)

test_core = executable('test_core', core_test_sources, dependencies: [test_support_dep, eigen_dep],
                       override_options: test_options)
test('core', test_core, is_parallel: false, timeout: 600)
test('core with the GPUs hidden', test_core, args: '--test-case=host: the status*', env: ['CUDA_VISIBLE_DEVICES=-1'])
test('the library needs no library of CUDA', find_program('sh'),
     args: ['-c', 'needed=$(readelf -d "$0" | grep NEEDED) && ! echo "$needed" | grep -E "lib(cu|nv)"', libgamhal])
contract_tests += {'core': test_core}
