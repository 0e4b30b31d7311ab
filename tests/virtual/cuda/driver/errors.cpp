// Names and descriptions of result codes.
#include "api.h"

using namespace vgpu;

API cuGetErrorName(int result, const char** name) {
  switch (result) {
    case SUCCESS: return *name = "CUDA_SUCCESS", SUCCESS;
#define X(symbol, code, text) case code: return *name = "CUDA_ERROR_" #symbol, SUCCESS;
    RESULTS(X)
#undef X
    default: return *name = nullptr, INVALID_VALUE;
  }
}

API cuGetErrorString(int result, const char** description) {
  switch (result) {
    case SUCCESS: return *description = "no error", SUCCESS;
#define X(symbol, code, text) case code: return *description = text, SUCCESS;
    RESULTS(X)
#undef X
    default: return *description = nullptr, INVALID_VALUE;
  }
}
