#error "tilestitch does not offer simpler's channels to a running orchestration (worker_chip_orch_endpoint.h)"
