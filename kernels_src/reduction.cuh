// The second stage: sums, minima and maxima of the rows that the first kernel wrote, in the order of a binary tree
// over each group. One launch climbs five levels of that tree, so 32 nodes become one, and each thread computes one
// value of one such parent. Needs `real`.
namespace reduction {

constexpr int kChildren = 32;
constexpr int kMostJobs = 16;
constexpr long long kSum = 1, kMin = 2;

// The work on one output. Nodes are numbered through all groups, and node n is in row n % rows of its buffer.
struct Job {
  const real* children;
  long long child_rows, children_per_group;
  real* parents;
  long long parent_rows, parent_stride;
  long long first_parent, parent_count;
  long long width, operation;
};

struct Jobs {
  Job jobs[kMostJobs];
};

// A NaN on either side is the result.
__device__ __forceinline__ real combined(long long operation, real left, real right) {
  if (operation == kSum) return left + right;
  return right != right || (operation == kMin ? right < left : right > left) ? right : left;
}

// What leaves every bit of the other side as it is, and so stands for a child beyond the group.
__device__ __forceinline__ real neutral(long long operation) {
  const real infinity = __int_as_float(0x7f800000);
  return operation == kSum ? -real(0) : operation == kMin ? infinity : -infinity;
}

template <int kCount>
__device__ __forceinline__ real tree(long long operation, const real* values) {
  if constexpr (kCount == 1) {
    return values[0];
  } else {
    return combined(operation, tree<kCount / 2>(operation, values), tree<kCount / 2>(operation, values + kCount / 2));
  }
}

__device__ __forceinline__ void compute_parent(const Job& job, long long parent, long long column) {
  const long long parents_per_group = (job.children_per_group + kChildren - 1) / kChildren;
  const long long group = parent / parents_per_group;
  const long long first_child = (parent - group * parents_per_group) * kChildren;
  long long row = (group * job.children_per_group + first_child) % job.child_rows;
  real values[kChildren];
#pragma unroll
  for (int k = 0; k < kChildren; ++k) {
    values[k] = neutral(job.operation);
    if (first_child + k < job.children_per_group) values[k] = job.children[row * job.width + column];
    if (++row == job.child_rows) row = 0;
  }
  job.parents[parent % job.parent_rows * job.parent_stride + column] = tree<kChildren>(job.operation, values);
}

}  // namespace reduction

extern "C" __global__ void __launch_bounds__(128) reduce_rows(const reduction::Jobs arguments) {
  const reduction::Job job = arguments.jobs[blockIdx.y];
  const long long threads = static_cast<long long>(gridDim.x) * blockDim.x;
#pragma unroll 1
  for (long long n = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x; n < job.parent_count * job.width;
       n += threads) {
    reduction::compute_parent(job, job.first_parent + n / job.width, n % job.width);
  }
}
