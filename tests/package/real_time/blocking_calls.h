/* Counts the calls that a real-time thread must not make, by standing in front of the C library's own functions. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct BlockingCalls {
  long allocations; /* Releases too. */
  long locks;
  long threads;
};

/* Those of the calling thread so far. */
struct BlockingCalls blocking_calls(void);

#ifdef __cplusplus
}
#endif
