// What a GPU thread or a CPU task gathers of a total in its registers, and hands in to a stripe when it ends.

// The part of a sum that two floats could not hold. It lies in memory, and its digits are not touched until they are needed.
typedef struct {
  DigitRange used;
  u32 count;
  i64 digits[MK_DIGITS];
} Spilled;

// Exactly `high` + `low` + what has been spilled.
typedef struct {
  Spilled *spilled;
  f64 high, low;
} FloatSum;

MK_INLINE void start_sum(FloatSum *sum, Spilled *spilled) {
  sum->spilled = spilled;
  spilled->used.low = MK_DIGITS, spilled->used.high = spilled->count = 0;
}

// `words` are the total's own.
MK_COLD void spill_to(Spilled *spilled, f64 x, u64 *words) {
  if ((bitcast_u64(x) & ~MK_SIGN) >= MK_INFINITY || spilled->count >> 30) add_float(words, x);
  else add_to_digits(spilled->digits, &spilled->used, split_float(bitcast_u64(x))), spilled->count++;
}

MK_INLINE void spill(FloatSum *sum, f64 a, f64 b, u64 *words) {
  if (a != 0) spill_to(sum->spilled, a, words);
  if (b != 0) spill_to(sum->spilled, b, words);
}

// What the rounding of `sum` = a + b has lost (Knuth's TwoSum). After an overflow it is NaN.
#define MK_LOST(v, a, b, sum) \
  v##add_f64(v##sub_f64(a, v##sub_f64(sum, v##sub_f64(sum, a))), v##sub_f64(b, v##sub_f64(sum, a)))

// A sum, and whether it has not been rounded.
#ifdef __CUDA_ARCH__
#define MK_TRIAL_SUM __dadd_ru
MK_INLINE bool is_exact(f64 a, f64 b, f64 sum) { return sum == __dadd_rd(a, b); }
#else
#define MK_TRIAL_SUM add_f64
MK_INLINE bool is_exact(f64 a, f64 b, f64 sum) { return sub_f64(sum, a) == b && sub_f64(sum, b) == a; }
#endif

MK_INLINE void gather_sum_f64(FloatSum *sum, bool when, f64 given, u64 *words) {
  const f64 x = when ? given : 0, high = add_f64(sum->high, x), lost = MK_LOST(, sum->high, x, high), low = MK_TRIAL_SUM(sum->low, lost);
  if (is_exact(sum->low, lost, low)) sum->high = high, sum->low = low;
  else spill(sum, sum->low, x, words), sum->low = 0;
}

MK_INLINE void gather_sum_f32(FloatSum *sum, bool when, f32 given, u64 *words) {
  const f64 x = when ? given : 0.0f, high = MK_TRIAL_SUM(sum->high, x);
  if (is_exact(sum->high, x, high)) sum->high = high;
  else gather_sum_f64(sum, true, x, words);
}

// Each round takes the leading 25 bits of the whole warp's floats, as integers. Adding `magic` rounds a float to those.
MK_INLINE void hand_in_sum(FloatSum *sum, u64 *stripe, u64 *words) {
  f64 high = sum->high, low = sum->low;
  for (;;) {
    const u32 leading = max_u32((u32)(bitcast_u64(high) >> 32) << 1, (u32)(bitcast_u64(low) >> 32) << 1);
    const u32 top = most_in_warp_u32(leading | (high != 0 || low != 0)), place = (top >> 21) + 28;
    if (place < 64 || place > 2040) {
      if (top) spill(sum, high, low, words);
      break;
    }
    const f64 magic = bitcast_f64((u64)(place + 1) << 52 | 1ull << 51), a = add_f64(high, magic), b = add_f64(low, magic);
    high = sub_f64(high, sub_f64(a, magic)), low = sub_f64(low, sub_f64(b, magic));
    const i64 amount = shl_i64((i32)sum_in_warp_u32((u32)bitcast_u64(a) + (u32)bitcast_u64(b)), place % 32);
    for (u32 part = MK_MEMBER % MK_WARP; part < 2; part += MK_WARP) add_shared(stripe + place / 32 + part, part ? amount >> 32 : (u32)amount);
  }
  if (most_in_warp_u32(sum->spilled->count)) offer_digits(stripe, sum->spilled->digits, sum->spilled->used);
}

MK_INLINE void gather_wrapping_u64(u64 *sum, bool when, u64 x) { *sum += when ? x : 0; }
MK_INLINE void hand_in_wrapping(u64 *sum, u64 *stripe) { offer_sum(stripe, *sum); }

// A float's `best` starts as NaN, which `max` passes over, and its flag says that NaN was added. A key's says that any was.
#define MK_GREATEST(T, is_flagged)                                              \
  typedef struct { T best; u32 flag; } Greatest_##T;                            \
  MK_INLINE void gather_greatest_##T(Greatest_##T *own, bool when, T x) {       \
    if (when) own->best = max_##T(own->best, x);                                \
    if (when && is_flagged) own->flag = 1;                                      \
  }

MK_GREATEST(f32, x != x)
MK_GREATEST(f64, x != x)
MK_GREATEST(u64, true)

MK_INLINE void hand_in_greatest_u64(Greatest_u64 *own, u64 *stripe) {
  const u64 key = most_in_warp(own->best);
  if (most_in_warp_u32(own->flag))
    for (u32 part = MK_MEMBER % MK_WARP; part < 2; part += MK_WARP) keep_most(stripe + part, part ? 1 : key);
}

MK_INLINE void hand_in_greatest_f64(Greatest_f64 *own, u64 *stripe) {
  const bool is_some = own->flag || own->best == own->best;
  Greatest_u64 key = {own->flag ? ~0ull : is_some ? key_of_f64(own->best) : 0, is_some};
  hand_in_greatest_u64(&key, stripe);
}

MK_INLINE void hand_in_greatest_f32(Greatest_f32 *own, u64 *stripe) {
  Greatest_f64 wide = {own->best, own->flag};
  hand_in_greatest_f64(&wide, stripe);
}

#ifdef MK_LANES
typedef struct {
  FloatSum rest;
  vf64 high, low;
} vFloatSum;

MK_INLINE void vgather_sum_f64(vFloatSum *sum, vbool when, vf64 given, u64 *words) {
  const vf64 zero = vsplat_f64(0), x = vselect_f64(when, given, zero), high = vadd_f64(sum->high, x);
  const vf64 lost = MK_LOST(v, sum->high, x, high), low = vadd_f64(sum->low, lost);
  const vbool are_exact = veq_f64(MK_LOST(v, sum->low, lost, low), zero);
  if (__builtin_expect(vall(are_exact), true)) return (void)(sum->high = high, sum->low = low);
  const vf64 old = sum->low, added = x;
  MK_EACH_LANE(vnot_bool(are_exact)) spill(&sum->rest, MK_LANE(old, lane), MK_LANE(added, lane), words);
  sum->high = vselect_f64(are_exact, high, sum->high), sum->low = vselect_f64(are_exact, low, zero);
}

MK_INLINE void vgather_sum_f32(vFloatSum *sum, vbool when, vf32 x, u64 *words) { vgather_sum_f64(sum, when, vf64_from_f32(x), words); }

MK_INLINE void vhand_in_sum(vFloatSum *sum, u64 *stripe, u64 *words) {
  const vf64 high = sum->high, low = sum->low;
  for (u32 lane = 0; lane < MK_LANES; lane++) spill(&sum->rest, MK_LANE(high, lane), MK_LANE(low, lane), words);
  hand_in_sum(&sum->rest, stripe, words);
}

MK_INLINE void vgather_wrapping_u64(vu64 *sum, vbool when, vu64 x) { *sum = vadd_u64(*sum, vselect_u64(when, x, vsplat_u64(0))); }

MK_INLINE void vhand_in_wrapping(vu64 *sum, u64 *stripe) {
  const vu64 all = *sum;
  for (u32 lane = 0; lane < MK_LANES; lane++) offer_sum(stripe, MK_LANE(all, lane));
}

#define MK_VECTOR_GREATEST(T, is_flagged)                                                  \
  typedef struct { v##T best; vbool flag; } vGreatest_##T;                                 \
  MK_INLINE void vgather_greatest_##T(vGreatest_##T *own, vbool when, v##T x) {            \
    own->best = vselect_##T(when, vmax_##T(own->best, x), own->best);                      \
    own->flag = vor_bool(own->flag, is_flagged);                                           \
  }                                                                                        \
  MK_INLINE void vhand_in_greatest_##T(vGreatest_##T *own, u64 *stripe) {                  \
    const vGreatest_##T all = *own;                                                        \
    Greatest_##T one = {MK_LANE(all.best, 0), vany_bool(all.flag)};                        \
    for (u32 lane = 1; lane < MK_LANES; lane++) one.best = max_##T(one.best, MK_LANE(all.best, lane)); \
    hand_in_greatest_##T(&one, stripe);                                                    \
  }

MK_VECTOR_GREATEST(f32, vand_bool(when, vne_f32(x, x)))
MK_VECTOR_GREATEST(f64, vand_bool(when, vne_f64(x, x)))
MK_VECTOR_GREATEST(u64, when)
#endif
