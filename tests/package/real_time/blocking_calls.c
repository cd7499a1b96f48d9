#define _GNU_SOURCE
#include "blocking_calls.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

static _Thread_local struct BlockingCalls counted;

struct BlockingCalls blocking_calls(void) {
  return counted;
}

/* dlsym may allocate, so the allocator is reached by glibc's inner names. */
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* memory, size_t bytes);
void __libc_free(void* memory);

void* malloc(size_t bytes) { return ++counted.allocations, __libc_malloc(bytes); }
void* calloc(size_t count, size_t bytes) { return ++counted.allocations, __libc_calloc(count, bytes); }
void* realloc(void* memory, size_t bytes) { return ++counted.allocations, __libc_realloc(memory, bytes); }
void free(void* memory) { counted.allocations += memory != NULL, __libc_free(memory); }

#define COUNT(counter, name, ...) return ++counted.counter, ((__typeof__(&name))dlsym(RTLD_NEXT, #name))(__VA_ARGS__)

void* aligned_alloc(size_t alignment, size_t bytes) { COUNT(allocations, aligned_alloc, alignment, bytes); }
void* memalign(size_t alignment, size_t bytes) { COUNT(allocations, memalign, alignment, bytes); }
int posix_memalign(void** memory, size_t alignment, size_t bytes) {
  COUNT(allocations, posix_memalign, memory, alignment, bytes);
}
void* mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset) {
  COUNT(allocations, mmap, address, bytes, protection, flags, file, offset);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) { COUNT(locks, pthread_mutex_lock, mutex); }
int pthread_mutex_trylock(pthread_mutex_t* mutex) { COUNT(locks, pthread_mutex_trylock, mutex); }
int pthread_rwlock_rdlock(pthread_rwlock_t* lock) { COUNT(locks, pthread_rwlock_rdlock, lock); }
int pthread_rwlock_wrlock(pthread_rwlock_t* lock) { COUNT(locks, pthread_rwlock_wrlock, lock); }
int pthread_once(pthread_once_t* once, void (*work)(void)) { COUNT(locks, pthread_once, once, work); }

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*work)(void*), void* argument) {
  COUNT(threads, pthread_create, thread, attributes, work, argument);
}
