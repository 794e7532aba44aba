project('boost-assert', version: '1.81.0')

assert_dep = declare_dependency(include_directories: include_directories('include', is_system: true))
