// Where a kernel's values live. The inner functions only name them; these macros and X_device place them.
// Needs DYNJIT_SLOTS, DYNJIT_ARENA_START, DYNJIT_SHARED_SLOTS, DYNJIT_STAGE_INPUTS and DYNJIT_STAGE_OUTPUTS.

extern __shared__ real shared[];

// The arena is [slot][sample]. Its first slots are in shared memory, after the staging zones; the rest are in the
// block's part of the workspace. The scratch tables follow them there, with `table_slots` values for each sample.
struct Arena {
  int start;
  real* spilled;
};

__device__ __forceinline__ Arena place_arena(real* workspace, const Worker& worker, long long table_slots) {
  const long long per_block = (DYNJIT_SLOTS - DYNJIT_SHARED_SLOTS + table_slots) * DYNJIT_SAMPLES;
  return {DYNJIT_ARENA_START + worker.sample, workspace + blockIdx.x * per_block + worker.sample};
}

// The slot lies between the constants `lowest` and `highest`, which mostly settle the choice at compile time.
// Where there is no choice it is left out, which compiles sooner.
#define DJ_SHARED_SLOT(slot) (shared + arena.start)[(slot)*DYNJIT_SAMPLES]
#define DJ_SPILLED_SLOT(slot) arena.spilled[((slot)-DYNJIT_SHARED_SLOTS) * DYNJIT_SAMPLES]
#if DYNJIT_SHARED_SLOTS == DYNJIT_SLOTS
#define DJ_SLOT_AT(slot, lowest, highest) DJ_SHARED_SLOT(slot)
#elif DYNJIT_SHARED_SLOTS == 0
#define DJ_SLOT_AT(slot, lowest, highest) DJ_SPILLED_SLOT(slot)
#else
#define DJ_SLOT_AT(slot, lowest, highest)                                                              \
  ((highest) < DYNJIT_SHARED_SLOTS || ((lowest) < DYNJIT_SHARED_SLOTS && (slot) < DYNJIT_SHARED_SLOTS) \
       ? DJ_SHARED_SLOT(slot)                                                                          \
       : DJ_SPILLED_SLOT(slot))
#endif
#define DJ_SLOT(slot) DJ_SLOT_AT(slot, slot, slot)

// Reads again what an earlier read has dropped. The compiler would rather keep it, and spill a register.
#define DJ_AGAIN(place) (*static_cast<const volatile real*>(&(place)))

// The compiler would sink each load to its first use, where it would be waited for alone.
#define DJ_KEEP_LOADS_HERE() asm volatile("" ::: "memory")

// A row is an index into shared memory where its array is staged, else a pointer to the caller's own.
#if DYNJIT_STAGE_INPUTS
using InputRow = int;
#define DJ_INPUT(row, element) (shared + (row))[element]
#else
using InputRow = const real*;
#define DJ_INPUT(row, element) (row)[element]
#endif

#if DYNJIT_STAGE_OUTPUTS
using OutputRow = int;
#define DJ_OUTPUT(row, element) (shared + (row))[element]
#else
using OutputRow = real*;
#define DJ_OUTPUT(row, element) (row)[element]
#endif

// A function that is not inlined cannot see where its pointers lead. It would use generic accesses, which are slower,
// and which might touch shared memory for all it knows.
__device__ __forceinline__ void assume_global(int) {}
__device__ __forceinline__ void assume_global(const real* row) { __builtin_assume(__isGlobal(row)); }
__device__ __forceinline__ void assume_global(const Arena& arena) {
  if (DYNJIT_SHARED_SLOTS < DYNJIT_SLOTS) assume_global(arena.spilled);
}
#define DJ_ASSUME_GLOBAL(place) assume_global(place)

// The constant cache is small, and suits a table only if a warp reads few of its rows at once.
#if DYNJIT_CONSTANT_SHORT_TABLES
#define DJ_SHORT_TABLE static __constant__ const
#else
#define DJ_SHORT_TABLE static __device__ const
#endif
#if DYNJIT_CONSTANT_TABLES
#define DJ_TABLE static __constant__ const
#else
#define DJ_TABLE static __device__ const
#endif
