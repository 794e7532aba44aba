# The programs that are installed.
gamhal_check = executable(
  'gamhal-check',
  files('check.cpp', 'operations.cpp'),
  dependencies: gamhal_dep,
  override_options: ['optimization=1'],
  install: true,
  install_rpath: get_option('prefix') / get_option('libdir'),
)
