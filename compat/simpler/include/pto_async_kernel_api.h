#error "tilestitch does not offer simpler's deferred completion or its DMA engines (pto_async_kernel_api.h)"
