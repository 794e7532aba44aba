# The programs whose cases run on each route, by name. The emulator runs them too.
contract_tests = {}

subdir('support')
subdir('core')
subdir('cholesky')
subdir('refinement')
subdir('qr')
subdir('design')
subdir('fit')
subdir('rank')
subdir('reml')
subdir('fp4')
subdir('c_abi')
subdir('faults')
subdir('programs')
if get_option('emulator')
  subdir('emulator')
endif
