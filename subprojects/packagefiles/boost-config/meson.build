project('boost-config', version: '1.81.0')

config_dep = declare_dependency(include_directories: include_directories('include', is_system: true))
