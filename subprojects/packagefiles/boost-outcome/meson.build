project('boost-outcome', version: '1.81.0')

# The parts of Boost that basic_result.hpp and try.hpp include.
parts = []
foreach name : ['assert', 'config', 'throw_exception']
  parts += subproject('boost-' + name).get_variable(name + '_dep')
endforeach

outcome_dep = declare_dependency(
  include_directories: include_directories('include', is_system: true),
  dependencies: parts,
)
