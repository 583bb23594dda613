// One vector register, and the few instructions that GNU C has no operator for.
// `nT` fills a register with lanes of T. `lanes_T` has as many as a register has of 32 bits, at any address.
// Most instructions are inline assembly, which gcc and clang spell alike and which needs no slow header.

#if defined(__AVX512F__) && defined(__AVX512DQ__) && defined(__AVX512VL__) && defined(__AVX512BW__)
#define MK_AVX512
#define MK_BYTES 64
#define MK_PAIRS(X) X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7)
#define MK_LATER_PAIRS(X) X(8), X(9), X(10), X(11), X(12), X(13), X(14), X(15)
#elif defined(__AVX2__) && defined(__FMA__)
#define MK_AVX2
#define MK_BYTES 32
#define MK_PAIRS(X) X(0), X(1), X(2), X(3)
#define MK_LATER_PAIRS(X) X(4), X(5), X(6), X(7)
#else
#define MK_BYTES 16
#define MK_PAIRS(X) X(0), X(1)
#define MK_LATER_PAIRS(X) X(2), X(3)
#endif

// The 32-bit lanes of a register.
#define MK_WORDS (MK_BYTES / 4)
#define MK_ALL_WORDS(X) MK_PAIRS(X), MK_LATER_PAIRS(X)

#define MK_REGISTER(T)                                                  \
  typedef T n##T __attribute__((vector_size(MK_BYTES)));                \
  typedef T lanes_##T __attribute__((vector_size(MK_WORDS * sizeof(T)), aligned(1), may_alias));

MK_REGISTER(u8)
MK_REGISTER(u16)
MK_REGISTER(i32)
MK_REGISTER(u32)
MK_REGISTER(f32)
MK_REGISTER(i64)
MK_REGISTER(u64)
MK_REGISTER(f64)

#ifdef __clang__
#define MK_SHUFFLE_AS(T, a, b, ...) __builtin_shufflevector((T)(a), (T)(b), __VA_ARGS__)
#else
#define MK_SHUFFLE_AS(T, a, b, ...) __builtin_shuffle((T)(a), (T)(b), (T){__VA_ARGS__})
#endif
#define MK_SHUFFLE(a, b, ...) MK_SHUFFLE_AS(ni32, a, b, __VA_ARGS__)

#define MK_SAME(lane) lane
#define MK_EVEN(lane) 2 * lane
#define MK_ZIP(lane) lane, MK_WORDS + lane
// The low words of two registers of 64-bit lanes, and the reverse.
MK_INLINE ni32 low_words(ni64 a, ni64 b) { return MK_SHUFFLE(a, b, MK_ALL_WORDS(MK_EVEN)); }
MK_INLINE ni64 join_words0(ni32 low, ni32 high) { return (ni64)MK_SHUFFLE(low, high, MK_PAIRS(MK_ZIP)); }
MK_INLINE ni64 join_words1(ni32 low, ni32 high) { return (ni64)MK_SHUFFLE(low, high, MK_LATER_PAIRS(MK_ZIP)); }

#define MK_UNARY_ASM(name, T, text, register)       \
  MK_INLINE n##T name##_n##T(n##T a) {              \
    __asm__(text : "=" register(a) : register(a));  \
    return a;                                       \
  }
#define MK_BY_LANE(T, N, expression)                                 \
  N result;                                                          \
  for (u32 lane = 0; lane < MK_BYTES / sizeof(T); lane++) result[lane] = expression; \
  return result;

#if defined(MK_AVX512) || defined(MK_AVX2)

#ifdef MK_AVX512
#define MK_ROUND "vrndscale"
#else
#define MK_ROUND "vround"
#endif
#define MK_FLOAT_INSTRUCTIONS(T, x86, arm)                           \
  MK_UNARY_ASM(sqrt, T, "vsqrt" x86 " %1, %0", "v")                  \
  MK_UNARY_ASM(roundeven, T, MK_ROUND x86 " $8, %1, %0", "v")        \
  MK_UNARY_ASM(floor, T, MK_ROUND x86 " $9, %1, %0", "v")            \
  MK_UNARY_ASM(ceil, T, MK_ROUND x86 " $10, %1, %0", "v")            \
  MK_UNARY_ASM(trunc, T, MK_ROUND x86 " $11, %1, %0", "v")           \
  MK_INLINE n##T fma_n##T(n##T a, n##T b, n##T c) { return MK_FMA_##T(a, b, c); }

#ifndef __has_builtin
#define __has_builtin(name) 0
#endif
// A builtin lets the compiler fold negations and loads into the instruction.
#if __has_builtin(__builtin_elementwise_fma)
#define MK_FMA_f32 __builtin_elementwise_fma
#define MK_FMA_f64 __builtin_elementwise_fma
#elif defined(MK_AVX512)
#define MK_FMA_f32(a, b, c) __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4)
#define MK_FMA_f64(a, b, c) __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4)
#else
#define MK_FMA_f32 __builtin_ia32_vfmaddps256
#define MK_FMA_f64 __builtin_ia32_vfmaddpd256
#endif

MK_INLINE nu32 mulhigh_nu32(nu32 a, nu32 b) {
  nu64 even, odd;
  __asm__("vpmuludq %2, %1, %0" : "=v"(even) : "v"(a), "v"(b));
  __asm__("vpmuludq %2, %1, %0" : "=v"(odd) : "v"((nu64)a >> 32), "v"((nu64)b >> 32));
  return (nu32)(even >> 32 | (odd & 0xffffffff00000000));
}

#elif defined(__aarch64__)

#define MK_FLOAT_INSTRUCTIONS(T, x86, arm)                                               \
  MK_UNARY_ASM(sqrt, T, "fsqrt %0" arm ", %1" arm, "w")                                  \
  MK_UNARY_ASM(roundeven, T, "frintn %0" arm ", %1" arm, "w")                            \
  MK_UNARY_ASM(floor, T, "frintm %0" arm ", %1" arm, "w")                                \
  MK_UNARY_ASM(ceil, T, "frintp %0" arm ", %1" arm, "w")                                 \
  MK_UNARY_ASM(trunc, T, "frintz %0" arm ", %1" arm, "w")                                \
  MK_INLINE n##T fma_n##T(n##T a, n##T b, n##T c) {                                      \
    __asm__("fmla %0" arm ", %1" arm ", %2" arm : "+w"(c) : "w"(a), "w"(b));             \
    return c;                                                                            \
  }

MK_INLINE nu32 mulhigh_nu32(nu32 a, nu32 b) {
  nu64 first, second;
  __asm__("umull %0.2d, %1.2s, %2.2s" : "=w"(first) : "w"(a), "w"(b));
  __asm__("umull2 %0.2d, %1.4s, %2.4s" : "=w"(second) : "w"(a), "w"(b));
  return (nu32)MK_SHUFFLE(first, second, 1, 3, 5, 7);
}

#else

#define MK_UNARY_BY_LANE(name, T) MK_INLINE n##T name##_n##T(n##T a) { MK_BY_LANE(T, n##T, name##_##T(a[lane])) }
#define MK_FLOAT_INSTRUCTIONS(T, x86, arm) \
  MK_UNARY_BY_LANE(sqrt, T)                \
  MK_UNARY_BY_LANE(roundeven, T)           \
  MK_UNARY_BY_LANE(floor, T)               \
  MK_UNARY_BY_LANE(ceil, T)                \
  MK_UNARY_BY_LANE(trunc, T)               \
  MK_INLINE n##T fma_n##T(n##T a, n##T b, n##T c) { MK_BY_LANE(T, n##T, fma_##T(a[lane], b[lane], c[lane])) }

MK_INLINE nu32 mulhigh_nu32(nu32 a, nu32 b) { MK_BY_LANE(u32, nu32, mulhigh_u32(a[lane], b[lane])) }

#endif

MK_FLOAT_INSTRUCTIONS(f32, "ps", ".4s")
MK_FLOAT_INSTRUCTIONS(f64, "pd", ".2d")

// A bit for each lane of a mask, whose lanes are all ones or all zeros.
MK_INLINE u32 mask_bits(ni32 mask) {
#if defined(MK_AVX512)
  return __builtin_ia32_cvtd2mask512(mask);
#elif defined(MK_AVX2)
  return __builtin_ia32_movmskps256((nf32)mask);
#elif defined(__aarch64__)
  u32 bits;
  __asm__("addv %s0, %1.4s" : "=w"(bits) : "w"(mask & (ni32){1, 2, 4, 8}));
  return bits;
#else
  return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

// Half a register of 32-bit lanes: as many as a register has of 64.
typedef u32 half_u32 __attribute__((vector_size(MK_BYTES / 2)));

// Tells the compiler that an instruction may read anywhere in an array.
#define MK_ARRAY(array) "m"(*(const char(*)[1ull << 40])(array))

// Reads a T at `scale` bytes times each index. A 32-bit index is below 2^31.
#if defined(MK_AVX512)
#define MK_GATHER(name, T, N, Index, suffix, scale)                                  \
  MK_INLINE N name(const void *array, Index index) {                                 \
    N result = {0};                                                                  \
    __asm__("kxnorw %%k1, %%k1, %%k1\nvpgather" suffix " (%1,%2," #scale "), %0%{%%k1%}" \
            : "+&v"(result) : "r"(array), "v"(index), MK_ARRAY(array) : "k1");       \
    return result;                                                                   \
  }
#elif defined(MK_AVX2)
#define MK_GATHER(name, T, N, Index, suffix, scale)                                  \
  MK_INLINE N name(const void *array, Index index) {                                 \
    N result = {0}, all = ~result;                                                   \
    __asm__("vpgather" suffix " %1, (%2,%3," #scale "), %0"                          \
            : "+&x"(result), "+&x"(all) : "r"(array), "x"(index), MK_ARRAY(array));  \
    return result;                                                                   \
  }
#else
#define MK_GATHER(name, T, N, Index, suffix, scale)                                  \
  MK_INLINE N name(const void *array, Index index) {                                 \
    typedef T Unaligned __attribute__((aligned(1)));                                 \
    N result;                                                                        \
    for (u32 lane = 0; lane < sizeof result / sizeof(T); lane++)                     \
      result[lane] = *(const Unaligned *)((const char *)array + (u64)index[lane] * scale); \
    return result;                                                                   \
  }
#endif

#define MK_GATHER_WORDS(scale)                                 \
  MK_GATHER(gather##scale##_nu32, u32, nu32, nu32, "dd", scale) \
  MK_GATHER(gather##scale##_nu64, u32, half_u32, nu64, "qd", scale)

MK_GATHER_WORDS(1)
MK_GATHER_WORDS(2)
MK_GATHER_WORDS(4)
MK_GATHER(gather8_nu64, u64, nu64, nu64, "qq", 8)

// Bytes or 16-bit items in memory, to and from the low bits of 32-bit lanes.
#if defined(MK_AVX512) || defined(MK_AVX2)
#define MK_WIDEN(T, letter)                                                              \
  MK_INLINE nu32 widen_##T(const void *items) {                                          \
    nu32 result;                                                                         \
    __asm__("vpmovzx" letter "d %1, %0" : "=v"(result) : "m"(*(const lanes_##T *)items)); \
    return result;                                                                       \
  }
#elif defined(__aarch64__)
#define MK_LENGTHEN_u8 "ldr %s0, %1\nuxtl %0.8h, %0.8b"
#define MK_LENGTHEN_u16 "ldr %d0, %1"
#define MK_WIDEN(T, letter)                                                                       \
  MK_INLINE nu32 widen_##T(const void *items) {                                                   \
    nu32 result;                                                                                  \
    __asm__(MK_LENGTHEN_##T "\nuxtl %0.4s, %0.4h" : "=w"(result) : "Q"(*(const lanes_##T *)items)); \
    return result;                                                                                \
  }
#else
#define MK_WIDEN(T, letter) \
  MK_INLINE nu32 widen_##T(const void *items) { return __builtin_convertvector(*(const lanes_##T *)items, nu32); }
#endif

MK_WIDEN(u8, "b")
MK_WIDEN(u16, "w")
MK_INLINE void narrow_u16(void *items, nu32 a) { *(lanes_u16 *)items = __builtin_convertvector(a, lanes_u16); }
MK_INLINE void narrow_u8(void *items, nu32 a) {
  *(lanes_u8 *)items = __builtin_convertvector(__builtin_convertvector(a, lanes_u16), lanes_u8);
}
