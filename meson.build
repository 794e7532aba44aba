project(
  'gamhal',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=3', 'b_ndebug=if-release'],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(cpp.get_supported_arguments('-Wshadow', '-Wnon-virtual-dtor'), language: 'cpp')
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
  add_project_arguments('-Wno-restrict', language: 'cpp')  # GCC 12 raises it falsely inside std::string.
endif

if get_option('python') == 'system'
  subdir('bindings/python')
  subdir_done()
endif

# System packages win; the wraps in subprojects/ fetch what is missing.
need_programs = get_option('programs') and not meson.is_subproject()
threads_dep = dependency('threads')
outcome_dep = dependency('boost', version: '>=1.74', include_type: 'system', fallback: ['boost-outcome', 'outcome_dep'])
eigen_dep = dependency('eigen3', include_type: 'system', required: get_option('reference'),
                       allow_fallback: need_programs or get_option('reference').enabled())
# Debian's doctest has no pkg-config file, so Meson would find it only where CMake is installed.
if need_programs and get_option('wrap_mode') != 'forcefallback' and cpp.has_header('doctest/doctest.h')
  meson.override_dependency('doctest', declare_dependency())
endif

public_includes = include_directories('include')
subdir('src')
subdir('packaging')
if get_option('python') == 'bundled'
  subdir('bindings/python')
elif have_cuda and not meson.is_subproject()
  subdir('programs')
endif

if need_programs
  assert(eigen_dep.found(), 'the examples, tests and benchmarks need the reference backend, and so Eigen')
  subdir('examples')
  subdir('tests')
  subdir('benchmarks')
endif
