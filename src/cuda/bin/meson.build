cuda_sources += files('engine.cpp', 'sorter.cpp')
kernel_sources += files('kernels/bin.cu', 'kernels/radix_sort.cu')
