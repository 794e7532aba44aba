fs = import('fs')

assert(have_cuda, 'the emulator needs the CUDA toolkit, though no GPU')
assert(host_machine.system() == 'linux' and host_machine.cpu_family() == 'x86_64', 'the emulator needs Linux on x86-64')

# The emulator's include folder comes first, so that its ptx headers hide the real ones.
compile_emulated = generator(
  launcher,
  output: '@PLAINNAME@.emulated.o',
  depfile: '@PLAINNAME@.emulated.d',
  arguments: [
    cpp.cmd_array()[-1], '-std=c++20', '-O2', '-g1', '-march=native', '-fPIC', '-fno-semantic-interposition', '-ftls-model=initial-exec',
    '-ffp-contract=fast', '-fno-strict-aliasing', '-fno-math-errno', '-Wno-attributes', '-Wno-psabi',
    '-fsanitize=alignment,bounds', '-fno-sanitize-recover',
    '-I' + meson.current_source_dir() / 'include',
    '-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'src',
    '-idirafter', fs.parent(fs.parent(nvcc.full_path())) / 'include', '-include', 'emulator/prelude.hpp',
    '@EXTRA_ARGS@', '-MD', '-MF', '@DEPFILE@', '-x', 'c++', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)

emulator_objects = static_library(
  'emulator_objects',
  files('blas.cpp', 'block.cpp', 'driver.cpp', 'faults.cpp', 'fiber.cpp', 'memory.cpp', 'runtime.cpp', 'solver.cpp'),
  include_directories: include_directories('include'),
  dependencies: cuda_dep.partial_dependency(compile_args: true, includes: true),
  cpp_args: ['-march=native', '-fno-semantic-interposition', '-fcf-protection=none'],
  override_options: ['optimization=2', 'b_sanitize=none'],  # ASan cannot follow its fibers.
)
emulator_dep = declare_dependency(link_whole: emulator_objects, link_args: '-lubsan', dependencies: threads_dep)

# The kernels get a library to themselves, because its thread-local memory is poisoned as their static shared memory.
libcuda_emulator = shared_library(
  'cuda_emulator',
  compile_emulated.process(kernel_sources + crowded_kernel_sources + hopper_kernel_sources),
  dependencies: emulator_dep,
  link_args: '-Wl,-Bsymbolic-functions',
)

# The same objects and name as the real library, which it replaces when preloaded.
libgamhal_emulated = shared_library(
  'gamhal',
  files('tuning.cpp', 'vendor_files.cpp'),
  include_directories: [public_includes, private_includes],
  objects: libgamhal.extract_objects(hal_sources, fit_sources, c_abi_sources, cuda_sources),
  link_with: libcuda_emulator,
  dependencies: [outcome_dep, threads_dep, cuda_dep, cpp.find_library('dl')],
  soversion: '0',
)

emulate = custom_target(
  'emulate',
  input: 'emulate.sh',
  output: 'emulate',
  command: ['install', '-m', '755', '@INPUT@', '@OUTPUT@'],
  depends: libgamhal_emulated,
  build_by_default: true,
)

self_test = executable('self_test', compile_emulated.process('self_test.cu'), dependencies: emulator_dep)
foreach name, expected : {
  'collectives': 'found 0 wrong',
  'products': 'found 0 wrong',
  'special_values': 'found 0 wrong',
  'copies': 'found 0 wrong',
  'polling': 'found 0 wrong',
  'missing_barrier': 'found 32 wrong',
  'overrun': 'an access outside any allocation',
  'shared_overrun': 'an access outside any allocation',
  'divergent_barrier': 'deadlock: every thread waits',
  'endless_wait': 'deadlock: a thread polls',
}
  foreach order : ['forward', 'reversed']
    test('@0@ @1@'.format(name, order), find_program('sh'),
         args: ['-c', '"$0" "$1" 2>&1 | grep -F "$2"', self_test, name, expected],
         env: {'GAMHAL_EMULATOR_ORDER': order}, suite: 'emulator')
  endforeach
endforeach

foreach name, program : contract_tests
  foreach order : ['forward', 'reversed']
    test('@0@ @1@'.format(name, order), find_program('env'),
         args: [emulate, program, '--require-gpu', '--max-size', '200', '-tc=cuda-tuned:*'],
         env: {'GAMHAL_EMULATOR_ORDER': order}, suite: 'emulator', timeout: 900)
  endforeach
  test(name + ' vendor', find_program('env'), suite: 'emulator', timeout: 300,
       args: [emulate, program, '--require-gpu', '--max-size', '200', '-tc=cuda-vendor:*'])
endforeach
test('rank, small tuning', find_program('env'), suite: 'emulator', timeout: 300, env: {'GAMHAL_EMULATOR_TUNING': 'small'},
     args: [emulate, test_rank, '--require-gpu', '--max-size', '150', '-tc=cuda-tuned:*'])
test('the process', find_program('env'), args: [emulate, test_core, '--require-gpu', '--max-size', '200', '-tc=host:*'],
     suite: 'emulator', timeout: 300)
test('Cholesky panels', find_program('env'),
     args: [emulate, test_cholesky, '--require-gpu', '--max-size', '200', '-tc=cuda-tuned:*', '-sf=*scales*,*failures*,*hard_inputs*'],
     env: {'GAMHAL_EMULATOR_TUNING': 'small'}, suite: 'emulator', timeout: 300)
foreach order, program : {'forward': test_cholesky, 'reversed': test_refinement}
  test('wide tiles ' + order, find_program('env'), suite: 'emulator', timeout: 300,
       args: [emulate, program, '--require-gpu', '--max-size', '450', '-tc=cuda-tuned: wide *'],
       env: {'GAMHAL_EMULATOR_ORDER': order, 'GAMHAL_EMULATOR_TUNING': 'small'})
endforeach
foreach order : ['forward', 'reversed']
  test('qr in clusters and leaves ' + order, find_program('env'),
       args: [emulate, test_qr, '--require-gpu', '--max-size', '200',
              '-tc=cuda-tuned: every hard kind in*,cuda-tuned: the edges*,cuda-tuned: columns and matrices*,'
              + 'cuda-tuned: *tall*,cuda-tuned: *seeded layouts,cuda-tuned: NaN*'],
       env: {'GAMHAL_EMULATOR_ORDER': order, 'GAMHAL_EMULATOR_TUNING': 'small'}, suite: 'emulator', timeout: 300)
endforeach
foreach order : ['forward', 'reversed']
  test('preconditioner ' + order, find_program('env'),
       args: [emulate, test_refinement, '--require-gpu', '--max-size', '1100', '-tc=cuda-tuned: the preconditioner*'],
       env: {'GAMHAL_EMULATOR_ORDER': order}, suite: 'emulator', timeout: 300)
endforeach
test('design in small batches', find_program('env'),
     args: [emulate, test_design, '--require-gpu', '--max-size', '200', '-tc=cuda-tuned: each kind*,cuda-tuned: levels*'],
     env: {'GAMHAL_EMULATOR_TUNING': 'small'}, suite: 'emulator', timeout: 300)

# The routes that each lesser card takes. Small tuning reaches the tall QR and the Cholesky panels.
foreach profile, suites : {
  'a100': {'cholesky': '*one_triangle*,*scales*', 'qr': '*', 'fit': '*', 'rank': '*', 'design': '*', 'reml': '*'},
  'l4': {'cholesky': '*one_triangle*,*properties*', 'refinement': '*verdicts*', 'qr': '*', 'rank': '*', 'design': '*'},
  'rtx5070': {'qr': '*least_squares*'},
  'b200': {'fit': '*'},
  'h20': {'cholesky': '*scales*'},
}
  foreach name, sources : suites
    test('@0@ as @1@'.format(name, profile), find_program('env'), suite: 'emulator', timeout: 300,
         args: [emulate, contract_tests[name], '--require-gpu', '--max-size', '200', '-tc=cuda-tuned:*', '-sf=' + sources],
         env: {'GAMHAL_PROFILE': profile, 'GAMHAL_EMULATOR_TUNING': 'small'})
  endforeach
endforeach
test('the process as l4', find_program('env'), suite: 'emulator', timeout: 300, env: {'GAMHAL_PROFILE': 'l4'},
     args: [emulate, test_core, '--require-gpu', '--max-size', '200', '-tc=host:*'])
test('faults of a card', find_program('env'), suite: 'emulator', timeout: 300,
     args: [emulate, test_core, '--no-skip', '-tc=child: faults of a card'])
test('gamhal-check', find_program('env'), args: [emulate, gamhal_check, '--small'], suite: 'emulator', timeout: 300)
