// Reads, writes and products on tables. Several threads share each: a thread is given a Share of its sample's work.
// Needs DJ_SLOT_AT. No routine has a barrier of its own.

// The thread takes the items first, first + step, and so on.
struct Share {
  int first, step;
};

// The threads of all warps that have this worker's sample. A worker without a sample gets no item.
static __device__ __forceinline__ Share share_of(const Worker& worker) {
  return {worker.warp < worker.warps ? worker.warp * kRowsPerWarp + worker.row : 1 << 30, worker.warps * kRowsPerWarp};
}

// Whether any of the block's samples passes the test. It is also a barrier.
template <class Test>
static __device__ __forceinline__ bool in_any_sample(const Worker& worker, Test test) {
  return __syncthreads_or(worker.warp == 0 && test()) != 0;
}

// A row or column as a whole number. A NaN or a negative number is 0.
static __device__ __forceinline__ long long whole_index(real index) {
  return index > 0 ? static_cast<int>(index < (1 << 30) ? index : (1 << 30)) : 0;
}

static __device__ __forceinline__ float fused(float a, float b, float c) { return DJ_FMA32(a, b, c); }
static __device__ __forceinline__ double fused(double a, double b, double c) { return DJ_FMA64(a, b, c); }

// One sample's entries, which are `Spacing` values apart. Scratch is laid out [entry][sample], as the arena is.
template <class Entry, int Spacing>
struct Table {
  Entry* entries;
  long long size;
};

// A run of the arena's slots.
template <int First, int Count>
struct Slots {
  Arena arena;
  __device__ __forceinline__ real& operator[](int k) const { return DJ_SLOT_AT(First + k, First, First + Count - 1); }
};

// Entry (i, j) lies `i * RowStep + j * ColumnStep` entries after the start, which is moved to keep all inside the
// table.
template <int Rows, int Columns, int RowStep, int ColumnStep>
struct Grid {
  static constexpr int kSpan = (Rows - 1) * RowStep + (Columns - 1) * ColumnStep + 1;

  template <class Entry, int Spacing>
  struct Window {
    Entry* corner;
    bool is_open;  // Otherwise reads give zeros, and writes do nothing.
    __device__ __forceinline__ Entry& operator()(int i, int j) const {
      return corner[(i * RowStep + j * ColumnStep) * Spacing];
    }
  };

  template <class Entry, int Spacing>
  static __device__ __forceinline__ Window<Entry, Spacing> at(Table<Entry, Spacing> table, long long start,
                                                              bool is_on) {
    const long long last = table.size - kSpan;
    return {table.entries + (start < last ? start : last) * Spacing, is_on && last >= 0};
  }

  // A thread starts several loads before it waits for any.
  template <class Entries, class Values>
  static __device__ __forceinline__ void read(Share share, Entries entries, Values values) {
    constexpr int kMostHeld = 128 / sizeof(real), kHeld = Columns < kMostHeld ? Columns : kMostHeld;
#pragma unroll 1
    for (int first = share.first; first < Columns; first += kHeld * share.step) {
      real held[kHeld] = {};
      if (entries.is_open) {
#pragma unroll
        for (int k = 0; k < kHeld; ++k) held[k] = entries(0, min(first + k * share.step, Columns - 1));
      }
#pragma unroll
      for (int k = 0; k < kHeld; ++k) {
        if (first + k * share.step < Columns) values[first + k * share.step] = held[k];
      }
    }
  }

  template <class Entries, class Values>
  static __device__ __forceinline__ void write(Share share, Entries entries, Values values) {
#pragma unroll 1
    for (int j = share.first; j < Columns && entries.is_open; j += share.step) entries(0, j) = values[j];
  }

  template <class Entries, class Values>
  static __device__ __forceinline__ void add(Share share, Entries entries, Values values) {
#pragma unroll 1
    for (int j = share.first; j < Columns && entries.is_open; j += share.step) entries(0, j) += values[j];
  }

  // y = M x. An item is a few rows, which read each of x once.
  template <int RowsAtOnce, class Entries, class Y, class X>
  static __device__ __forceinline__ void product(Share share, Entries matrix, Y y, X x) {
    constexpr int kItems = (Rows + RowsAtOnce - 1) / RowsAtOnce;
#pragma unroll 1
    for (int item = share.first; item < kItems; item += share.step) {
      const int first = item * RowsAtOnce;
      real totals[RowsAtOnce] = {};
#pragma unroll 4
      for (int j = 0; j < (matrix.is_open ? Columns : 0); ++j) {
        const real factor = x[j];
#pragma unroll
        for (int k = 0; k < RowsAtOnce; ++k)
          totals[k] = fused(matrix(first + k < Rows ? first + k : Rows - 1, j), factor, totals[k]);
      }
#pragma unroll
      for (int k = 0; k < RowsAtOnce; ++k) {
        if (first + k < Rows) y[first + k] = totals[k];
      }
    }
  }

  // M += a b^T.
  template <class Entries, class A, class B>
  static __device__ __forceinline__ void outer(Share share, Entries matrix, A a, B b) {
#pragma unroll 2
    for (int at = share.first; at < (matrix.is_open ? Rows * Columns : 0); at += share.step) {
      const int i = at / Columns, j = at % Columns;
      matrix(i, j) = fused(a[i], b[j], matrix(i, j));
    }
  }
};

template <int Spacing>
static __device__ __forceinline__ void clear_table(Share share, Table<real, Spacing> table) {
#pragma unroll 1
  for (long long at = share.first; share.first < share.step && at < table.size; at += share.step)
    table.entries[at * Spacing] = 0;
}
