# Tells the nvcc of versions.toolkit where bundle has put its parts.
CICC_PATH = /opt/bundle/nvvm/bin
NVVMIR_LIBRARY_DIR = /opt/bundle/nvvm/libdevice
PATH += $(CICC_PATH):/opt/bundle/bin:
CUDA_TARGET_DIR = /opt/bundle/targets/x86_64-linux
INCLUDES += "-I$(CUDA_TARGET_DIR)/include" "-I$(CUDA_TARGET_DIR)/include/cccl" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(CUDA_TARGET_DIR)/lib/stubs" "-L$(CUDA_TARGET_DIR)/lib"
