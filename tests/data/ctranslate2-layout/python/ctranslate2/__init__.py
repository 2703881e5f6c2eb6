from ctranslate2._ext import cublas_major as cublas_major
