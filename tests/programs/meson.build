test_programs = executable(
  'test_programs',
  files(
    '../fuzz/reader_fault.cpp',
    'batched_qr.cpp',
    'command_line.cpp',
    'fits.cpp',
    'gam_reml.cpp',
    'matrix_market.cpp',
    'ranks.cpp',
    'run.cpp',
    'solve.cpp',
  ),
  cpp_args: [
    example_data_define,
    '-DFUZZ_CORPUS="@0@"'.format(meson.project_source_root() / 'tests/fuzz/corpus'),
    '-DHAVE_MPI=@0@'.format(mpi_dep.found()),
  ],
  dependencies: [test_support_dep, example_dep, json_dep],
  override_options: ['optimization=0'],
)
test('programs', test_programs, depends: example_programs, is_parallel: false, timeout: 600)

rscript = find_program('Rscript', required: false)
if rscript.found()
  foreach name, more : {'export_mgcv': [], 'mgcv_families': [], 'mgcv_hard_models': [], 'mgcv_minima': ['1:90', '286', '578']}
    test(name, rscript, args: [files(name + '.R'), gam_reml, more], timeout: 600)
  endforeach
endif
