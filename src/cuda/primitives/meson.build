kernel_sources += files('copy.cu')
