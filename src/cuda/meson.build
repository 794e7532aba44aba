route_sources = []  # They need no CUDA header, so the tests compile them on any machine.
cuda_sources = []
kernel_sources = []
crowded_kernel_sources = []  # They fill the registers, and spill some unless the assembler is told to be sparing.
hopper_kernel_sources = []  # They are compiled for sm_90a, whatever gpu_archs lists.

subdir('runtime')
subdir('transfer')
subdir('primitives')
subdir('algebra')
subdir('bin')
subdir('cholesky')
subdir('design')
subdir('family')
subdir('fp4')
subdir('indefinite')
subdir('model_matrix')
subdir('penalty')
subdir('pivoted_qr')
subdir('qr')
subdir('refinement')
subdir('symmetric_eigen')

cuda_sources += route_sources
route_sources += tuning_source

nvcc = find_program('nvcc', dirs: '/usr/local/cuda/bin', required: get_option('cuda'))
cuda_dep = dependency('', required: false)
if nvcc.found()
  cuda_dep = dependency('cuda', modules: ['cudart', 'cublas', 'cusolver'], include_type: 'system',
                        required: get_option('cuda'))
endif
have_cuda = cuda_dep.found()

# Programs link all of cuda_dep. The library takes only the static runtime, and opens the rest when it needs them.
cuda_runtime_dep = dependency('', required: false)

if have_cuda
  assert(cuda_dep.version().version_compare('>=12.4'),
         'gamhal needs CUDA 12.4 or later, and found @0@; -Dcuda=disabled builds without it'.format(cuda_dep.version()))
  cuda_runtime_dep = [
    # Meson 1.0 always adds the shared runtime. When that comes second, the linker finds no use for it.
    dependency('cuda', modules: ['cudart_static', 'cudart'], include_type: 'system'),
    cpp.find_library('dl'),
    cpp.find_library('rt'),
  ]

  nvcc_args = [
    '-std=c++20', '-O3', '--expt-relaxed-constexpr', '-ccbin', cpp.cmd_array()[-1],
    '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra', '-Xfatbin=-compress-all',
    '-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'src',
  ]
  if get_option('werror')
    nvcc_args += ['-Werror=all-warnings', '-Xcompiler=-Werror']
  endif
  if get_option('debug')
    nvcc_args += '-lineinfo'
  endif

  archs = get_option('gpu_archs')
  if archs.length() == 0
    # Code for 8.0 also runs on 8.6 and 8.9.
    archs = ['80', '90'] + (cuda_dep.version().version_compare('>=12.8') ? ['100', '120'] : [])
  endif
  gencode = []
  lowest_arch = 1000
  foreach arch : archs
    gencode += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
    lowest_arch = arch.to_int() < lowest_arch ? arch.to_int() : lowest_arch
  endforeach
  assert(lowest_arch >= 80 and lowest_arch < 1000, 'gpu_archs must list compute capabilities of 80 and up')
  gencode += '-gencode=arch=compute_@0@,code=compute_@0@'.format(lowest_arch)

  # Kernels go through ccache if the C++ compiler does.
  launcher = find_program(cpp.cmd_array().length() > 1 ? cpp.cmd_array()[0] : 'env')

  # A generator with a depfile, because Meson 1.0's cuda language misses changed headers. Objects are named after the
  # file alone, so kernel files need distinct names.
  compile_cuda = generator(
    launcher,
    output: '@PLAINNAME@.o',
    depfile: '@PLAINNAME@.d',
    arguments: [nvcc.full_path()] + nvcc_args + ['@EXTRA_ARGS@', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  cuda_objects = [compile_cuda.process(kernel_sources, extra_args: gencode)]
  cuda_objects += compile_cuda.process(crowded_kernel_sources, extra_args: gencode + '-Xptxas=--register-usage-level=3')
  cuda_objects += compile_cuda.process(hopper_kernel_sources, extra_args: '-gencode=arch=compute_90a,code=sm_90a')
endif
