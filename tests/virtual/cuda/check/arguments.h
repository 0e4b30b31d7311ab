// The arguments of the kernels in kernels.cu.
#pragma once

struct Floats {
  float* out;
  const float* in;
  unsigned count;
};

struct Halves { unsigned* words; };

struct Spin { long long cycles; };
