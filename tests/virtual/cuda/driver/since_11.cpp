// The names that CUDA 10.2 lacks.
#include "api.h"

API cuDevicePrimaryCtxRelease(int device);
API cuDevicePrimaryCtxReset(int device);
API cuDevicePrimaryCtxSetFlags(int device, unsigned flags);

API cuDevicePrimaryCtxRelease_v2(int device) { return cuDevicePrimaryCtxRelease(device); }
API cuDevicePrimaryCtxReset_v2(int device) { return cuDevicePrimaryCtxReset(device); }
API cuDevicePrimaryCtxSetFlags_v2(int device, unsigned flags) { return cuDevicePrimaryCtxSetFlags(device, flags); }
