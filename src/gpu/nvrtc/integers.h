// Stands in for <stdint.h> and <limits.h>, on 64-bit Linux.
#ifndef JETBENCH_INTEGERS_H
#define JETBENCH_INTEGERS_H
#define JETBENCH_TYPE(base, name) typedef base name; namespace std { using ::name; }
#define JETBENCH_TYPES(base, name) JETBENCH_TYPE(signed base, name) JETBENCH_TYPE(unsigned base, u##name)
JETBENCH_TYPES(char, int8_t)
JETBENCH_TYPES(short, int16_t)
JETBENCH_TYPES(int, int32_t)
JETBENCH_TYPES(long, int64_t)
JETBENCH_TYPES(long, intptr_t)
#define CHAR_BIT 8
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define LLONG_MAX 9223372036854775807ll
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ull
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX UCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT16_MIN SHRT_MIN
#define UINT16_MAX USHRT_MAX
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LLONG_MAX
#define INT64_MIN LLONG_MIN
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX ULLONG_MAX
#endif
