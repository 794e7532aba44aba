project('boost-throw_exception', version: '1.81.0')

throw_exception_dep = declare_dependency(include_directories: include_directories('include', is_system: true))
