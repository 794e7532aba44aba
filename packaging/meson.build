# What an installed gamhal needs beside its libraries: headers, the licence, pkg-config files and a CMake package.
install_subdir('../include/gamhal', install_dir: get_option('includedir'))
install_data('../LICENSE', install_dir: get_option('datadir') / 'doc' / 'gamhal')

boost_parts = outcome_dep.version().split('.')
boost_release = '@0@'.format(boost_parts[0].to_int() * 1000 + boost_parts[1].to_int())

# By name, since a library object would bring Boost, Eigen and CUDA in as requirements.
pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'gamhal',
  description: 'Dense GPU solvers for GAM/REML fitting',
  libraries: ['-L${libdir}', '-lgamhal'],
  extra_cflags: '-DGAMHAL_BOOST_RELEASE=' + boost_release,
)
if eigen_dep.found()
  pkgconfig.generate(
    name: 'gamhal-reference',
    description: 'The CPU backend that verifies gamhal',
    libraries: ['-L${libdir}', '-lgamhal_reference'],
    requires: 'gamhal',
  )
endif

cmake_folder = get_option('libdir') / 'cmake' / 'gamhal'
foreach name : ['gamhalConfig.cmake', 'gamhalConfigVersion.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'version': meson.project_version(),
      'major': meson.project_version().split('.')[0],
      'boost_release': boost_release,
      'cmake_folder': get_option('prefix') / cmake_folder,
      'include_folder': get_option('prefix') / get_option('includedir'),
    },
    install_dir: cmake_folder,
  )
endforeach
