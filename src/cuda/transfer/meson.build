cuda_sources += files('host_solve.cpp', 'packing.cpp', 'packing_threads.cpp', 'staging_ring.cpp', 'transfer.cpp')
kernel_sources += files('block_list.cu')
