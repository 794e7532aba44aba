# mgcv's own set-up of some formulas, and its products. Without R, the case that reads them is skipped.
mgcv_designs = []
design_rscript = find_program('Rscript', required: false)
if design_rscript.found()
  mgcv_designs = custom_target('mgcv_designs', input: 'mgcv.R', output: 'mgcv_designs.bin',
                               command: [design_rscript, '@INPUT@', '@OUTPUT@'], build_by_default: true)
endif

test_design = executable(
  'test_design',
  files('../fit/checks.cpp', 'bin.cpp', 'calls.cpp', 'mgcv.cpp', 'model.cpp', 'products.cpp', 'routes.cpp'),
  files('../../src/cuda/design/route.cpp'),
  cpp_args: '-DMGCV_DESIGNS="@0@"'.format(meson.current_build_dir() / 'mgcv_designs.bin'),
  include_directories: private_includes,
  dependencies: test_support_dep,
  override_options: ['optimization=1'],
)
test('design', test_design, depends: mgcv_designs, is_parallel: false, timeout: 600)
contract_tests += {'design': test_design}
