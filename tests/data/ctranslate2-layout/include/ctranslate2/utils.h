int cublas_major();
