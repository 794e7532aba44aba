cuda_sources += files('engine.cpp')
kernel_sources += files('kernels/eigen_scaling.cu')
