project('doctest', version: '2.4.9')

doctest_dep = declare_dependency(include_directories: include_directories('.', is_system: true))
