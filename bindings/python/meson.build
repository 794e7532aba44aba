python = import('python').find_installation(pure: false)
package_folder = python.get_install_dir() / 'gamhal'

if get_option('python') == 'system'
  libraries_dep = dependency('gamhal-reference', version: '>=' + meson.project_version())
  libraries_path = libraries_dep.get_variable('libdir')
else
  libraries_dep = gamhal_reference_dep
  libraries_path = '$ORIGIN'

  # libgamhal opens cuBLAS and cuSOLVER through its run path. NVIDIA's wheels for CUDA 13 and 12 come first, since
  # PyTorch must find its own copies loaded; then a conda environment, and the toolkit.
  run_path = ['$ORIGIN', '$ORIGIN/../nvidia/cu13/lib', '$ORIGIN/../nvidia/cublas/lib',
              '$ORIGIN/../nvidia/cusolver/lib', '$ORIGIN/../../..']
  if have_cuda
    fs = import('fs')
    run_path += [fs.parent(fs.parent(nvcc.full_path())) / 'lib64', '/usr/local/cuda/lib64']
  endif

  # A wheel holds no links, so each library goes in under its soname.
  patchelf = find_program('patchelf')
  foreach built : [libgamhal, libgamhal_reference]
    custom_target(
      input: built,
      output: 'lib@0@.so.@1@'.format(built.name(), meson.project_version().split('.')[0]),
      command: [patchelf, '--set-rpath', ':'.join(run_path), '--output', '@OUTPUT@', '@INPUT@'],
      install: true,
      install_dir: package_folder,
      install_tag: 'python-runtime',
    )
  endforeach
endif

nanobind_folder = run_command(python, '-c', 'import nanobind; print(nanobind.__path__[0])', check: true).stdout().strip()
nanobind_dep = declare_dependency(
  compile_args: ['-isystem' + nanobind_folder / 'include', '-isystem' + nanobind_folder / 'ext/robin_map/include'],
  dependencies: python.dependency(include_type: 'system'),
)
nanobind = static_library(
  'nanobind',
  nanobind_folder / 'src/nb_combined.cpp',
  dependencies: nanobind_dep,
  cpp_args: ['-w', '-fno-strict-aliasing'],
  gnu_symbol_visibility: 'inlineshidden',
)

python.extension_module(
  '_core',
  files('src/fitting.cpp', 'src/lenders.cpp', 'src/module.cpp', 'src/shortcuts.cpp', 'src/solvers.cpp', 'src/view.cpp'),
  dependencies: [libraries_dep, nanobind_dep],
  link_with: nanobind,
  override_options: 'unity=on',  # Most of the time goes to nanobind's headers.
  cpp_args: '-Wno-missing-field-initializers',  # In the C ABI, a field that is left at zero is the default.
  install: true,
  install_rpath: libraries_path,
  install_tag: 'python-runtime',
  subdir: 'gamhal',
)
install_subdir('gamhal', install_dir: python.get_install_dir(), install_tag: 'python-runtime',
               exclude_directories: ['__pycache__', 'gam/__pycache__'])
