from paddle.utils.cpp_extension import CUDAExtension, setup

setup(name="swiglu_ops", version="1.0", ext_modules=CUDAExtension(sources=["swiglu.cu"]))
