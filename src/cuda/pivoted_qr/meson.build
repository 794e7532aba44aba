route_sources += files('route.cpp')
cuda_sources += files('engine.cpp')
kernel_sources += files('kernels/pivoted_qr_factor.cu', 'kernels/pivoted_qr_solve.cu')
