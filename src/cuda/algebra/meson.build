cuda_sources += files('engine.cpp')
kernel_sources += files('kernels/algebra.cu')
