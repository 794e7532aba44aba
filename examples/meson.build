cli11_dep = dependency('CLI11', include_type: 'system')
json_dep = dependency('nlohmann_json', include_type: 'system')

subdir('common')

example_data_define = '-DEXAMPLE_DATA="@0@"'.format(meson.current_source_dir() / 'data')
example_programs = []
foreach name : ['batched_qr', 'least_squares', 'newton', 'solve']
  example_programs += executable(name, name + '.cpp', cpp_args: example_data_define, dependencies: example_dep)
endforeach

mpi_dep = dependency('mpi', language: 'cpp', include_type: 'system', required: get_option('mpi'))

# A folder named gam_reml in the build tree would take the program's place, so its files are listed here.
gam_reml = executable(
  'gam_reml',
  files(
    'gam_reml/main.cpp',
    'gam_reml/model.cpp',
    'gam_reml/simulate.cpp',
    'gam_reml/summary.cpp',
    mpi_dep.found() ? 'gam_reml/ranks_mpi.cpp' : 'gam_reml/ranks_alone.cpp',
  ),
  cpp_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'],
  dependencies: [example_dep, mpi_dep],
)
example_programs += gam_reml
