route_sources += files('route.cpp')
cuda_sources += files('backend.cpp', 'portable.cpp')
kernel_sources += files('kernels/conversions.cu')
hopper_kernel_sources += files('kernels/skinny.cu', 'kernels/stages.cu', 'kernels/wide.cu')
