// Stands in for <cuda_runtime.h>, <math.h>, <float.h> and the like. Their functions are built into NVRTC.
#ifndef JETBENCH_COMMON_H
#define JETBENCH_COMMON_H
typedef unsigned int uint;
typedef unsigned short ushort;
namespace std {
using ::size_t; using ::ptrdiff_t;
using ::abs; using ::fabs; using ::fmin; using ::fmax; using ::fma; using ::fmod; using ::sqrt; using ::pow;
using ::exp; using ::exp2; using ::log; using ::log2; using ::erf; using ::floor; using ::ceil; using ::round;
using ::sin; using ::cos; using ::tan; using ::tanh; using ::atan2; using ::isnan; using ::isinf; using ::isfinite;
}
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#endif
#ifndef NAN
#define NAN __int_as_float(0x7fffffff)
#endif
#define M_PI 3.14159265358979323846
#define M_E 2.7182818284590452354
#define M_SQRT2 1.41421356237309504880
#define FLT_MAX 3.40282347e+38f
#define FLT_MIN 1.17549435e-38f
#define FLT_EPSILON 1.19209290e-7f
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#endif
