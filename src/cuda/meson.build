# The choice of route needs no CUDA header, so the tests compile it on any machine.
route_sources = files('cholesky_route.cpp', 'fp4_route.cpp', 'model_matrix_route.cpp', 'qr_route.cpp')

cuda_sources = route_sources + files(
  'blas.cpp',
  'cholesky.cpp',
  'cholesky_panels.cpp',
  'cholesky_small.cpp',
  'cholesky_tiled.cpp',
  'cholesky_vendor.cpp',
  'context.cpp',
  'conveyor.cpp',
  'crew.cpp',
  'device.cpp',
  'errors.cpp',
  'failure_log.cpp',
  'family.cpp',
  'fp4.cpp',
  'fp4_portable.cpp',
  'indefinite.cpp',
  'memory_pool.cpp',
  'model_matrix.cpp',
  'packing.cpp',
  'penalty.cpp',
  'qr.cpp',
  'qr_tuned.cpp',
  'qr_vendor.cpp',
  'refinement.cpp',
  'side_stream.cpp',
  'transfer.cpp',
)

kernel_sources = files(
  'kernels/cholesky/block.cu',
  'kernels/cholesky/inverse.cu',
  'kernels/cholesky/pivots.cu',
  'kernels/cholesky/registers.cu',
  'kernels/cholesky/sweeps.cu',
  'kernels/cholesky/tiles.cu',
  'kernels/common/copy.cu',
  'kernels/common/parcel.cu',
  'kernels/family/family.cu',
  'kernels/fp4/conversions.cu',
  'kernels/indefinite/indefinite.cu',
  'kernels/model_matrix/leverage.cu',
  'kernels/model_matrix/thin_products.cu',
  'kernels/penalty/penalty.cu',
  'kernels/qr/qr_columns.cu',
  'kernels/qr/qr_leaves.cu',
  'kernels/qr/qr_panel.cu',
  'kernels/qr/qr_repair.cu',
  'kernels/qr/qr_short.cu',
  'kernels/qr/qr_solve.cu',
  'kernels/qr/qr_strips.cu',
  'kernels/qr/qr_tiny.cu',
  'kernels/qr/qr_update.cu',
  'kernels/refinement/block_inverses.cu',
  'kernels/refinement/block_sweeps.cu',
  'kernels/refinement/symmetric.cu',
  'kernels/refinement/vectors.cu',
)

# These run on compute capability 9.0 alone, and are compiled for sm_90a whatever gpu_archs lists.
hopper_kernel_sources = files(
  'kernels/fp4/skinny.cu',
  'kernels/fp4/stages.cu',
  'kernels/fp4/wide.cu',
  'kernels/model_matrix/gram.cu',
)

nvcc = find_program('nvcc', dirs: '/usr/local/cuda/bin', required: get_option('cuda'))
cuda_dep = dependency('', required: false)
if nvcc.found()
  cuda_dep = dependency('cuda', modules: ['cudart', 'cublas', 'cusolver'], include_type: 'system',
                        required: get_option('cuda'))
endif
have_cuda = cuda_dep.found()

if have_cuda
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

  gencode = []
  lowest_arch = 1000
  foreach arch : get_option('gpu_archs')
    gencode += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
    lowest_arch = arch.to_int() < lowest_arch ? arch.to_int() : lowest_arch
  endforeach
  assert(lowest_arch >= 80 and lowest_arch < 1000, 'gpu_archs must list compute capabilities of 80 and up')
  gencode += '-gencode=arch=compute_@0@,code=compute_@0@'.format(lowest_arch)

  # A generator with a depfile, because Meson 1.0's cuda language misses changed headers. Objects are named after the
  # file alone, so kernel files need distinct names.
  compile_cuda = generator(
    nvcc,
    output: '@PLAINNAME@.o',
    depfile: '@PLAINNAME@.d',
    arguments: nvcc_args + ['@EXTRA_ARGS@', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  cuda_objects = [compile_cuda.process(kernel_sources, extra_args: gencode)]
  cuda_objects += compile_cuda.process(hopper_kernel_sources, extra_args: '-gencode=arch=compute_90a,code=sm_90a')
endif
