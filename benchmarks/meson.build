if not have_cuda
  message('No CUDA toolkit, so no benchmarks')
  subdir_done()
endif

# A suite is one file, which registers itself.
bench_suites = files(
  'cholesky.cpp',
  'design.cpp',
  'design_models.cpp',
  'fit.cpp',
  'fp4.cpp',
  'gam.cpp',
  '../examples/gam_reml/simulate.cpp',
  'mixed.cpp',
  'qr.cpp',
  'qr_peer.cpp',
  'rank.cpp',
  'solve.cpp',
)
bench_kernels = files('error_kernels.cu', 'fit_kernels.cu', 'fp4_kernels.cu', 'input_kernels.cu', 'qr_kernels.cu')
bench_kernels += files('design_kernels.cu', 'gam_kernels.cu')

bench_dep = declare_dependency(
  link_with: static_library(
    'bench_support',
    files('cholesky_peer.cpp', 'direct_solve.cpp', 'harness.cpp', 'inputs.cpp', 'report.cpp', 'verify.cpp'),
    files('cpu_peer.cpp', 'inverse_peer.cpp', 'solver_streams.cpp'),
    dependencies: [gamhal_dep, cuda_dep, json_dep, cpp.find_library('dl')],
    override_options: ['optimization=1'],
  ),
  dependencies: [gamhal_dep, cuda_dep],
)

bench = executable(
  'bench',
  ['main.cpp', bench_suites, compile_cuda.process(bench_kernels, extra_args: gencode)],
  dependencies: [bench_dep, cli11_dep],
  override_options: ['optimization=1'],
)

if get_option('emulator')
  emulated_bench_dep = declare_dependency(
    link_whole: static_library('bench_emulated_kernels', compile_emulated.process(bench_kernels)),
    link_with: libcuda_emulator,
    link_args: '-lubsan',
    dependencies: bench_dep,
  )
  bench_emulated = executable('bench_emulated', objects: bench.extract_objects('main.cpp', bench_suites),
                              dependencies: emulated_bench_dep)
  bench_self_test = executable('self_test', 'self_test.cpp', dependencies: [emulated_bench_dep, test_support_dep],
                               override_options: ['optimization=1'])
  test('bench self-test', find_program('env'), args: [emulate, bench_self_test, '--require-gpu'], suite: 'emulator')
  test('bench', find_program('env'), suite: 'emulator', timeout: 300,
       args: [emulate, bench_emulated, 'solve', 'mixed', 'cholesky', '--once', '--filter', '/(37|64|400|500x37)$'])
  test('bench design', find_program('env'), suite: 'emulator', timeout: 300,
       args: [emulate, bench_emulated, 'design', '--once', '--filter', 'additive-1e3'])
endif
