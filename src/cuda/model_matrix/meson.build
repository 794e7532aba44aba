route_sources += files('route.cpp')
cuda_sources += files('engine.cpp')
kernel_sources += files('kernels/gram.cu', 'kernels/leverage.cu', 'kernels/thin_products.cu')
hopper_kernel_sources += files('kernels/gram_hopper.cu')
