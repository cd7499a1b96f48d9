// Where an inline function's values live: wherever the caller's pointers say.

using Arena = real*;
using InputRow = const real*;
using OutputRow = real*;

#define DJ_SLOT(slot) arena[slot]
#define DJ_SLOT_AT(slot, lowest, highest) arena[slot]
#define DJ_AGAIN(place) (place)
#define DJ_INPUT(row, element) (row)[element]
#define DJ_OUTPUT(row, element) (row)[element]
#define DJ_ASSUME_GLOBAL(place)
#define DJ_TABLE static __device__ const
#define DJ_SHORT_TABLE DJ_TABLE
