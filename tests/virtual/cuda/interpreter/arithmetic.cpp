// The instructions that only compute a value, as the PTX ISA defines them. Approximate ones are exact here.
#include <algorithm>
#include <cmath>

#include "program.h"
#include "sm/parts.h"

namespace vgpu::ptx {

Bits extended(Type type, Bits value) {
  const unsigned unused = 64 - type.bits;
  return type.kind == 's' ? Bits(int64_t(value << unused) >> unused) : value << unused >> unused;
}

Bits encode(Type type, double value) {
  if (type.bits == 16) return narrow_to_half(value);
  return type.bits == 32 ? __builtin_bit_cast(uint32_t, float(value)) : __builtin_bit_cast(Bits, value);
}

namespace {

using Wide = __int128;

double real(Type type, Bits value) {
  if (type.bits == 16) return widen_half(value & 0xffff);
  return type.bits == 32 ? __builtin_bit_cast(float, uint32_t(value)) : __builtin_bit_cast(double, value);
}

Wide whole(Type type, Bits value) { return type.kind == 's' ? Wide(int64_t(extended(type, value))) : Wide(extended(type, value)); }

Bits product(const Instruction& it, Bits a, Bits b) {
  const auto full = static_cast<unsigned __int128>(whole(it.type, a)) * whole(it.type, b);
  return it.has("hi") ? full >> it.type.bits : full;
}

Bits fused(const Instruction& it, Bits a, Bits b, Bits c, Bits) {
  if (it.type.kind != 'f') return product(it, a, b) + c;
  const double x = real(it.type, a), y = real(it.type, b), z = real(it.type, c);
  return encode(it.type, it.type.bits == 32 ? std::fmaf(x, y, z) : std::fma(x, y, z));
}

Bits convert(const Instruction& it, Bits a, Bits, Bits, Bits) {
  const Type to = it.type, from = it.source_type;
  if (from.kind != 'f') return to.kind == 'f' ? encode(to, whole(from, a)) : extended(to, whole(from, a));
  double x = real(from, a);
  x = it.has("rni") ? std::nearbyint(x) : it.has("rzi") ? std::trunc(x) : it.has("rmi") ? std::floor(x) : it.has("rpi") ? std::ceil(x) : x;
  if (to.kind == 'f') return encode(to, !it.has("sat") ? x : x > 0 ? std::min(x, 1.0) : 0);
  const Wide end = Wide(1) << (to.bits - (to.kind == 's'));
  return x != x ? 0 : std::clamp(Wide(std::clamp(x, -1e30, 1e30)), to.kind == 's' ? -end : 0, end - 1);
}

Bits compare(const Instruction& it, Bits a, Bits b, Bits c, Bits) {
  const std::string test = it.words.substr(6, it.words.find('.', 6) - 6), order = test.substr(0, 2);
  const bool is_real = it.type.kind == 'f';
  const long double x = is_real ? real(it.type, a) : (long double)whole(it.type, a), y = is_real ? real(it.type, b) : (long double)whole(it.type, b);
  const bool holds = x != x || y != y ? test == "nan" || test.back() == 'u'
                     : x < y ? order == "lt" || order == "le" || order == "ne" || order == "lo" || order == "ls" || test == "num"
                     : x > y ? order == "gt" || order == "ge" || order == "ne" || order == "hi" || order == "hs" || test == "num"
                             : order == "eq" || order == "le" || order == "ge" || order == "ls" || order == "hs" || test == "num";
  return it.has("and") ? holds && c : it.has("or") ? holds || c : it.has("xor") ? holds != bool(c) : holds;
}

Bits low_bits(Bits count) { return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1; }

#define UNUSED __attribute__((unused))
#define BITWISE(value) [](UNUSED const Instruction& it, UNUSED Bits a, UNUSED Bits b, UNUSED Bits c, UNUSED Bits d) -> Bits { return value; }
#define NUMERIC(of_reals, of_wholes)                                       \
  [](const Instruction& it, Bits a, Bits b, Bits, Bits) -> Bits {          \
    if (it.type.kind == 'f') {                                             \
      UNUSED const double x = real(it.type, a), y = real(it.type, b);      \
      return encode(it.type, of_reals);                                    \
    }                                                                      \
    UNUSED const Wide x = whole(it.type, a), y = whole(it.type, b);        \
    return of_wholes;                                                      \
  }

}  // namespace

Arithmetic arithmetic_of(const std::string& opcode) {
  static const std::map<std::string, Arithmetic> all = {
      {"add", NUMERIC(x + y, x + y)},
      {"sub", NUMERIC(x - y, x - y)},
      {"mul", NUMERIC(x * y, product(it, a, b))},
      {"div", NUMERIC(x / y, y ? x / y : -1)},
      {"rem", NUMERIC(NAN, y ? x % y : x)},
      {"min", NUMERIC(std::fmin(x, y), std::min(x, y))},
      {"max", NUMERIC(std::fmax(x, y), std::max(x, y))},
      {"abs", NUMERIC(std::fabs(x), x < 0 ? -x : x)},
      {"neg", NUMERIC(-x, -x)},
      {"sqrt", NUMERIC(std::sqrt(x), 0)},
      {"rsqrt", NUMERIC(1 / std::sqrt(x), 0)},
      {"rcp", NUMERIC(1 / x, 0)},
      {"ex2", NUMERIC(std::exp2(x), 0)},
      {"lg2", NUMERIC(std::log2(x), 0)},
      {"sin", NUMERIC(std::sin(x), 0)},
      {"cos", NUMERIC(std::cos(x), 0)},
      {"mad", fused},
      {"fma", fused},
      {"cvt", convert},
      {"setp", compare},
      {"mov", BITWISE(a)},
      {"selp", BITWISE(c ? a : b)},
      {"and", BITWISE(a & b)},
      {"or", BITWISE(a | b)},
      {"xor", BITWISE(a ^ b)},
      {"not", BITWISE(it.type.kind == 'p' ? !a : ~a)},
      {"shl", BITWISE(uint32_t(b) >= it.type.bits ? 0 : a << uint32_t(b))},
      {"shr", BITWISE(whole(it.type, a) >> std::min(uint32_t(b), it.type.bits))},
      {"popc", BITWISE(__builtin_popcountll(extended(it.type, a)))},
      {"clz", BITWISE(extended(it.type, a) ? __builtin_clzll(extended(it.type, a)) - (64 - it.type.bits) : it.type.bits)},
      {"bfe", BITWISE(c & 255 ? extended({it.type.kind, std::min(unsigned(c & 255), 64u)}, whole(it.type, a) >> (b & 127)) : 0)},
      {"bfi", BITWISE((b & ~(low_bits(d & 255) << (c & 63))) | (a & low_bits(d & 255)) << (c & 63))},
      {"exch", BITWISE(b)},
      {"cas", BITWISE(extended(it.type, a ^ b) ? a : c)},
      {"inc", BITWISE(uint32_t(a) >= uint32_t(b) ? 0 : a + 1)},
  };
  return all.count(opcode) ? all.at(opcode) : nullptr;
}

}  // namespace vgpu::ptx
