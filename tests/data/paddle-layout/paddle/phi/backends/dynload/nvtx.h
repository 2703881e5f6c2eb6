// Paddle takes this header below CUDA 13. Here it always does, so that a new toolkit shows its lack.
#include <nvToolsExt.h>
