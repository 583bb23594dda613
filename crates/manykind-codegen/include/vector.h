// The operations of scalar.h on MK_LANES elements at once, each under its name with a `v` in front.
// A vector is a struct of whole registers, since gcc compares anything wider lane by lane. A `vbool` has 32-bit lanes.
// The includer defines MK_UNROLL: how many registers a vector of 32-bit lanes takes.

#define MK_LANES (MK_UNROLL * MK_WORDS)

// MK_32 and MK_64 repeat `expression` for each register `i` of a vector with lanes of that width.
#define MK_AT(n, ...) ({ enum { i = n }; __VA_ARGS__; })
#if MK_UNROLL == 1
#define MK_32(...) MK_AT(0, __VA_ARGS__)
#define MK_64(...) MK_AT(0, __VA_ARGS__), MK_AT(1, __VA_ARGS__)
#else
#define MK_32(...) MK_AT(0, __VA_ARGS__), MK_AT(1, __VA_ARGS__)
#define MK_64(...) MK_32(__VA_ARGS__), MK_AT(2, __VA_ARGS__), MK_AT(3, __VA_ARGS__)
#endif
#define MK_EACH(T, W, ...) (v##T){{MK_##W((n##T)(__VA_ARGS__))}}

// Turns a condition on the registers of a vector into a mask, and a mask into such registers.
#define MK_TEST_32(test) MK_EACH(bool, 32, test)
#define MK_TEST_64(test) ({ const vi64 wide = MK_EACH(i64, 64, test); MK_EACH(bool, 32, MK_LOW_WORDS(wide)); })
#define MK_LOW_WORDS(a) low_words((ni64)a.r[2 * i], (ni64)a.r[2 * i + 1])
#define MK_JOIN_WORDS(low, high) (i % 2 ? join_words1 : join_words0)((ni32)(low), (ni32)(high))
#define MK_MASK_32(mask) mask.r[i]
#define MK_MASK_64(mask) MK_JOIN_WORDS(mask.r[i / 2], mask.r[i / 2])

#define MK_UNARY(name, T, W, ...) MK_INLINE v##T v##name##_##T(v##T a) { return MK_EACH(T, W, __VA_ARGS__); }
#define MK_BINARY(name, T, W, ...) MK_INLINE v##T v##name##_##T(v##T a, v##T b) { return MK_EACH(T, W, __VA_ARGS__); }
#define MK_COMPARE(name, T, W, operator) \
  MK_INLINE vbool v##name##_##T(v##T a, v##T b) { return MK_TEST_##W(a.r[i] operator b.r[i]); }
#define MK_BLEND(W, mask, a, b) (((ni##W)(mask) & (ni##W)(a)) | (~(ni##W)(mask) & (ni##W)(b)))

// Computes `expression` of `lane` for each lane in turn.
#define MK_LANE(a, lane) ((a).r[(lane) / (sizeof (a).r[0] / sizeof (a).r[0][0])][(lane) % (sizeof (a).r[0] / sizeof (a).r[0][0])])
#define MK_LANE_BY_LANE(T, ...)                                                      \
  ({                                                                                 \
    v##T result;                                                                     \
    for (u32 lane = 0; lane < MK_LANES; lane++) MK_LANE(result, lane) = __VA_ARGS__; \
    result;                                                                          \
  })

// Runs the next statement for each `lane` in which `when` holds.
#define MK_EACH_LANE(when) for (u32 lanes = vbits(when), lane; lanes && (lane = __builtin_ctz(lanes), true); lanes &= lanes - 1)

typedef ni32 nbool;
#define MK_VECTOR(T, W) typedef struct { n##T r[MK_UNROLL * W / 32]; } v##T;
MK_VECTOR(bool, 32)
MK_VECTOR(i32, 32)
MK_VECTOR(u32, 32)
MK_VECTOR(f32, 32)
MK_VECTOR(i64, 64)
MK_VECTOR(u64, 64)
MK_VECTOR(f64, 64)

#define MK_VECTOR_COMMON(T, W)                                                 \
  MK_COMPARE(eq, T, W, ==)                                                     \
  MK_COMPARE(ne, T, W, !=)                                                     \
  MK_INLINE v##T vselect_##T(vbool when, v##T a, v##T b) {                     \
    return MK_EACH(T, W, MK_BLEND(W, MK_MASK_##W(when), a.r[i], b.r[i]));      \
  }

// Subtracting zero keeps the sign of a zero, which adding it would not.
#define MK_VECTOR_NUMBER(T, W)                                                 \
  MK_VECTOR_COMMON(T, W)                                                       \
  MK_COMPARE(lt, T, W, <)                                                      \
  MK_COMPARE(le, T, W, <=)                                                     \
  MK_INLINE v##T vsplat_##T(T a) { return MK_EACH(T, W, a - (n##T){0}); }

#define MK_VECTOR_BITWISE(T, W)            \
  MK_UNARY(not, T, W, ~a.r[i])             \
  MK_BINARY(and, T, W, a.r[i] & b.r[i])    \
  MK_BINARY(or, T, W, a.r[i] | b.r[i])     \
  MK_BINARY(xor, T, W, a.r[i] ^ b.r[i])

#define MK_VECTOR_INTEGER(T, W)                                                  \
  MK_VECTOR_NUMBER(T, W)                                                         \
  MK_VECTOR_BITWISE(T, W)                                                        \
  MK_UNARY(neg, T, W, -(nu##W)a.r[i])                                            \
  MK_BINARY(add, T, W, (nu##W)a.r[i] + (nu##W)b.r[i])                            \
  MK_BINARY(sub, T, W, (nu##W)a.r[i] - (nu##W)b.r[i])                            \
  MK_BINARY(mul, T, W, (nu##W)a.r[i] * (nu##W)b.r[i])                            \
  MK_BINARY(shl, T, W, (nu##W)a.r[i] << (nu##W)(b.r[i] & (W - 1)))               \
  MK_BINARY(shr, T, W, a.r[i] >> (b.r[i] & (W - 1)))                             \
  MK_BINARY(min, T, W, MK_BLEND(W, a.r[i] < b.r[i], a.r[i], b.r[i]))             \
  MK_BINARY(max, T, W, MK_BLEND(W, a.r[i] < b.r[i], b.r[i], a.r[i]))

// Equal floats differ at most in the sign of zero, which the bitwise step settles.
#define MK_EXTREME(W, a, b, order, tie) \
  MK_BLEND(W, a == b, (ni##W)a tie (ni##W)b, MK_BLEND(W, (a order b) | (b != b), a, b))

// `a` if it is in that order with `b`; otherwise, as when either is NaN, `b`. That is what x86 does.
#if defined(MK_AVX512) || defined(MK_AVX2)
#define MK_PACKED_32 "ps"
#define MK_PACKED_64 "pd"
#define MK_ORDERED(W, a, b, order, x86) \
  ({ nf##W chosen; __asm__(x86 MK_PACKED_##W " %2, %1, %0" : "=v"(chosen) : "v"(a), "v"(b)); chosen; })
#else
#define MK_ORDERED(W, a, b, order, x86) MK_BLEND(W, a order b, a, b)
#endif

#define MK_VECTOR_FLOAT(T, W)                                                                         \
  MK_VECTOR_NUMBER(T, W)                                                                              \
  MK_UNARY(neg, T, W, -a.r[i])                                                                        \
  MK_UNARY(abs, T, W, (nu##W)a.r[i] & ~(u##W)0 >> 1)                                                  \
  MK_UNARY(sqrt, T, W, sqrt_n##T(a.r[i]))                                                             \
  MK_UNARY(floor, T, W, floor_n##T(a.r[i]))                                                           \
  MK_UNARY(ceil, T, W, ceil_n##T(a.r[i]))                                                             \
  MK_UNARY(trunc, T, W, trunc_n##T(a.r[i]))                                                           \
  MK_UNARY(roundeven, T, W, roundeven_n##T(a.r[i]))                                                   \
  MK_BINARY(add, T, W, a.r[i] + b.r[i])                                                               \
  MK_BINARY(sub, T, W, a.r[i] - b.r[i])                                                               \
  MK_BINARY(mul, T, W, a.r[i] * b.r[i])                                                               \
  MK_BINARY(div, T, W, a.r[i] / b.r[i])                                                               \
  MK_BINARY(min, T, W, MK_EXTREME(W, a.r[i], b.r[i], <, |))                                           \
  MK_BINARY(max, T, W, MK_EXTREME(W, a.r[i], b.r[i], >, &))                                           \
  MK_BINARY(lesser, T, W, MK_ORDERED(W, a.r[i], b.r[i], <, "vmin"))                                   \
  MK_BINARY(greater, T, W, MK_ORDERED(W, a.r[i], b.r[i], >, "vmax"))                                  \
  MK_INLINE v##T vfma_##T(v##T a, v##T b, v##T c) { return MK_EACH(T, W, fma_n##T(a.r[i], b.r[i], c.r[i])); } \
  MK_INLINE v##T vbitcast_##T(vu##W a) { return MK_EACH(T, W, a.r[i]); }                              \
  MK_INLINE vu##W vbitcast_u##W(v##T a) { return MK_EACH(u##W, W, a.r[i]); }

MK_VECTOR_COMMON(bool, 32)
MK_VECTOR_BITWISE(bool, 32)
MK_VECTOR_INTEGER(i32, 32)
MK_VECTOR_INTEGER(u32, 32)
MK_VECTOR_INTEGER(i64, 64)
MK_VECTOR_INTEGER(u64, 64)
MK_VECTOR_FLOAT(f32, 32)
MK_VECTOR_FLOAT(f64, 64)
MK_INLINE vf64 vselect_lt_f64(vf64 left, vf64 right, vf64 a, vf64 b) {
  return MK_EACH(f64, 64, MK_BLEND(64, left.r[i] < right.r[i], a.r[i], b.r[i]));
}
MK_BINARY(mulhigh, u32, 32, mulhigh_nu32(a.r[i], b.r[i]))

MK_INLINE vbool vsplat_bool(bool a) { return MK_EACH(bool, 32, -(i32)a - (ni32){0}); }
MK_INLINE vu32 vlanes(void) { return MK_EACH(u32, 32, (nu32){MK_ALL_WORDS(MK_SAME)} + i * MK_WORDS); }
MK_INLINE vbool vfirst_lanes(u64 count) {
  return MK_EACH(bool, 32, (ni32)vlanes().r[i] < (i32)min_u64(count, MK_LANES));
}
// A bit for each lane.
MK_INLINE u32 vbits(vbool a) { return mask_bits(a.r[0]) | mask_bits(a.r[MK_UNROLL - 1]) << (MK_LANES - MK_WORDS); }
MK_INLINE bool vany_bool(vbool a) { return mask_bits(a.r[0] | a.r[MK_UNROLL - 1]) != 0; }
MK_INLINE bool vall(vbool a) { return mask_bits(a.r[0] & a.r[MK_UNROLL - 1]) == (1u << MK_WORDS) - 1; }
MK_INLINE u32 vfirst(vbool a) { return __builtin_ctz(vbits(a)); }

#define MK_COUNT_BITS(T, W)                                                         \
  MK_INLINE n##T ones_n##T(n##T a) {                                                \
    a -= a >> 1 & ~(T)0 / 3;                                                        \
    a = (a & ~(T)0 / 5) + (a >> 2 & ~(T)0 / 5);                                     \
    a = (a + (a >> 4)) & ~(T)0 / 17;                                                \
    a += a >> 8, a += a >> 16;                                                      \
    return (W == 64 ? a + (a >> W / 2) : a) & 127;                                  \
  }                                                                                 \
  MK_INLINE n##T smear_n##T(n##T a) {                                               \
    a |= a >> 1, a |= a >> 2, a |= a >> 4, a |= a >> 8, a |= a >> 16;               \
    return a | a >> W / 2;                                                          \
  }                                                                                 \
  MK_UNARY(countones, T, W, ones_n##T(a.r[i]))                                      \
  MK_UNARY(leadingzeros, T, W, ones_n##T(~smear_n##T(a.r[i])))

MK_COUNT_BITS(u32, 32)
MK_COUNT_BITS(u64, 64)
