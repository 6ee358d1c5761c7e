"""A runtime for Ascend NPU tile programs."""
