test_faults = executable(
  'test_faults',
  files('faulty_backend.cpp', 'heap.cpp', 'injection.cpp'),
  have_cuda ? [files('lost_device.cpp'), compile_cuda.process('trap.cu', extra_args: gencode)] : [],
  include_directories: private_includes,
  link_with: libc_scenarios,
  dependencies: [test_support_dep, cuda_dep, cpp.find_library('dl', required: false)],
  override_options: ['optimization=1'],
)
test('faults', test_faults, is_parallel: false, timeout: 600)
contract_tests += {'faults': test_faults}

test_soak = executable(
  'test_soak',
  files('soak.cpp', 'tour.cpp'),
  objects: [
    test_cholesky.extract_objects('checks.cpp'),
    test_qr.extract_objects('checks.cpp'),
    test_refinement.extract_objects('checks.cpp'),
  ],
  link_with: libc_scenarios,
  dependencies: test_support_dep,
  override_options: ['optimization=1'],
)
test('soak', test_soak, is_parallel: false, timeout: 900)
