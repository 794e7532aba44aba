private_includes = include_directories('.')

hal_sources = files(
  'hal/algebra.cpp',
  'hal/arguments.cpp',
  'hal/bin.cpp',
  'hal/cholesky.cpp',
  'hal/cholesky_plan.cpp',
  'hal/design.cpp',
  'hal/design_terms.cpp',
  'hal/device.cpp',
  'hal/family.cpp',
  'hal/fp4.cpp',
  'hal/indefinite.cpp',
  'hal/kernel_family.cpp',
  'hal/matrix.cpp',
  'hal/model_matrix.cpp',
  'hal/penalty.cpp',
  'hal/pivoted_qr.cpp',
  'hal/plan_core.cpp',
  'hal/qr.cpp',
  'hal/qr_plan.cpp',
  'hal/refinement.cpp',
  'hal/refinement_policy.cpp',
  'hal/result.cpp',
  'hal/symmetric_eigen.cpp',
  'hal/validate.cpp',
)

c_abi_sources = files(
  'c_abi/design.cpp',
  'c_abi/device.cpp',
  'c_abi/errors.cpp',
  'c_abi/family.cpp',
  'c_abi/fit.cpp',
  'c_abi/fitting_plans.cpp',
  'c_abi/fp4.cpp',
  'c_abi/one_call.cpp',
  'c_abi/plan_call.cpp',
  'c_abi/rank.cpp',
  'c_abi/solver_plans.cpp',
  'c_abi/structs.cpp',
)

subdir('cuda')
subdir('fit')

# Hidden visibility alone would still export the instances of the standard library's templates.
export_options = {
  'gnu_symbol_visibility': 'inlineshidden',
  'link_args': '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  'link_depends': files('exports.map'),
  'version': meson.project_version(),
  'install': true,
}

libgamhal = library(
  'gamhal',
  hal_sources,
  fit_sources,
  c_abi_sources,
  have_cuda ? [cuda_sources, tuning_source, vendor_files_source, cuda_objects] : files('hal/no_cuda.cpp'),
  include_directories: [public_includes, private_includes],
  dependencies: [outcome_dep, threads_dep, cuda_runtime_dep],
  cpp_args: '-DGAMHAL_VERSION="@0@"'.format(meson.project_version()),
  kwargs: export_options,
)
gamhal_dep = declare_dependency(link_with: libgamhal, include_directories: public_includes, dependencies: outcome_dep)
meson.override_dependency('gamhal', gamhal_dep)

if eigen_dep.found()
  subdir('cpu_reference')
endif
