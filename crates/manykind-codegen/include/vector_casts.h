// Rust's `as` on vectors, and the division that goes through it.

#define MK_CAST(To, W, From, ...) MK_INLINE v##To v##To##_from_##From(v##From a) { return MK_EACH(To, W, __VA_ARGS__); }

#define MK_INTEGER_CASTS(letter, other)                                                         \
  MK_CAST(letter##32, 32, bool, -a.r[i])                                                        \
  MK_CAST(letter##32, 32, other##32, a.r[i])                                                    \
  MK_CAST(letter##32, 32, i64, MK_LOW_WORDS(a))                                                 \
  MK_CAST(letter##32, 32, u64, MK_LOW_WORDS(a))                                                 \
  MK_CAST(letter##64, 64, bool, -MK_MASK_64(a))                                                 \
  MK_CAST(letter##64, 64, i32, MK_JOIN_WORDS(a.r[i / 2], a.r[i / 2] >> 31))                     \
  MK_CAST(letter##64, 64, u32, MK_JOIN_WORDS(a.r[i / 2], (ni32){0}))                            \
  MK_CAST(letter##64, 64, other##64, a.r[i])

MK_INTEGER_CASTS(i, u)
MK_INTEGER_CASTS(u, i)

MK_INLINE vi32 vwrap_i8(vi32 a) { return MK_EACH(i32, 32, (ni32)((nu32)a.r[i] << 24) >> 24); }
MK_INLINE vi32 vwrap_i16(vi32 a) { return MK_EACH(i32, 32, (ni32)((nu32)a.r[i] << 16) >> 16); }
MK_INLINE vu32 vwrap_u8(vu32 a) { return MK_EACH(u32, 32, a.r[i] & 0xff); }
MK_INLINE vu32 vwrap_u16(vu32 a) { return MK_EACH(u32, 32, a.r[i] & 0xffff); }
MK_INLINE vbool vwrap_bool(vu32 a) { return MK_EACH(bool, 32, a.r[i] != 0); }

// C's conversion, which is undefined out of range. A change of width goes through two registers taken as one.
#define MK_CONVERT_32_32(To, From, a) MK_EACH(To, 32, __builtin_convertvector(a.r[i], n##To))
#define MK_CONVERT_64_64(To, From, a) MK_EACH(To, 64, __builtin_convertvector(a.r[i], n##To))
#define MK_PAIR(T) union { lanes_##T whole; n##T half[2]; }
#define MK_CONVERT_64_32(To, From, a) \
  MK_EACH(To, 64, (MK_PAIR(To)){.whole = __builtin_convertvector(a.r[i / 2], lanes_##To)}.half[i % 2])
#define MK_CONVERT_32_64(To, From, a) \
  MK_EACH(To, 32, __builtin_convertvector((MK_PAIR(From)){.half = {a.r[2 * i], a.r[2 * i + 1]}}.whole, n##To))

#define MK_TO_FLOAT(To, W, From, From_W) \
  MK_INLINE v##To v##To##_from_##From(v##From a) { return MK_CONVERT_##W##_##From_W(To, From, a); }

#define MK_TO_INTEGER(T, W, F, F_W, least, greatest)                                                   \
  MK_INLINE v##T v##T##_from_##F(v##F a) {                                                             \
    const vbool is_low = vle_##F(a, vsplat_##F(least)), is_high = vle_##F(vsplat_##F(greatest), a);    \
    const v##F safe = MK_EACH(F, F_W, (ni##F_W)a.r[i] & (a.r[i] > (F)(least)) & (a.r[i] < (F)(greatest))); \
    const v##T converted = MK_CONVERT_##W##_##F_W(T, F, safe);                                         \
    return vselect_##T(is_low, vsplat_##T(least), vselect_##T(is_high, vsplat_##T(greatest), converted)); \
  }

#define MK_FLOAT_CASTS(T, W, least, greatest)   \
  MK_TO_FLOAT(f32, 32, T, W)                    \
  MK_TO_FLOAT(f64, 64, T, W)                    \
  MK_TO_INTEGER(T, W, f32, 32, least, greatest) \
  MK_TO_INTEGER(T, W, f64, 64, least, greatest)

MK_TO_FLOAT(f32, 32, f64, 64)
MK_TO_FLOAT(f64, 64, f32, 32)
MK_FLOAT_CASTS(i64, 64, -0x7fffffffffffffffll - 1, 0x7fffffffffffffffll)
MK_FLOAT_CASTS(u64, 64, 0ull, 0xffffffffffffffffull)

// NEON converts integers only at the width of the float.
#ifdef __aarch64__
#undef MK_CONVERT_64_32
#undef MK_CONVERT_32_64
#define MK_CONVERT_64_32(To, From, a) MK_CONVERT_64_64(To, i64, vi64_from_##From(a))
#define MK_CONVERT_32_64(To, From, a) v##To##_from_i64(MK_CONVERT_64_64(i64, From, a))
#endif

MK_FLOAT_CASTS(i32, 32, -0x7fffffff - 1, 0x7fffffff)
MK_FLOAT_CASTS(u32, 32, 0u, 0xffffffffu)

// An `f64` quotient of 32-bit integers never rounds across a whole number.
#define MK_DIVIDE(T)                                                                       \
  MK_INLINE v##T vdiv_##T(v##T a, v##T b) {                                                \
    const vf64 quotient = vdiv_f64(vf64_from_##T(a), vf64_from_##T(b));                    \
    return MK_CONVERT_32_64(T, f64, quotient);                                             \
  }                                                                                        \
  MK_INLINE v##T vrem_##T(v##T a, v##T b) { return vsub_##T(a, vmul_##T(vdiv_##T(a, b), b)); }

MK_DIVIDE(i32)
MK_DIVIDE(u32)
