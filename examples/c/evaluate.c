/* Runs any algorithm on one sample, whose inputs are numbers on stdin.
 *   cc evaluate.c $(pkg-config --cflags --libs dynjit) -o evaluate
 *   echo 0 0.5 0 -1 0 1 0 | ./evaluate arm.urdf gravity_torque */
#include <dynjit/dynjit.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_ARRAYS = 16 };

static void require(int holds, const char* problem) {
  if (holds) return;
  fprintf(stderr, "evaluate: %s\n", problem);
  exit(1);
}

static void check(dynjit_status status) { require(status == DYNJIT_OK, dynjit_last_error()); }

static double* allocate(const dynjit_array_info* info, size_t index) {
  double* values = calloc((size_t)info->size + 1, sizeof(double));
  require(values != NULL && index < MAX_ARRAYS, "the arrays do not fit");
  return values;
}

int main(int argc, char** argv) {
  require(argc == 3, "usage: evaluate ROBOT.urdf ALGORITHM < NUMBERS");
  dynjit_model* model;
  dynjit_kernel* kernel;
  check(dynjit_model_load(argv[1], NULL, &model));
  check(dynjit_kernel_compile(model, argv[2], DYNJIT_F64, NULL, &kernel));

  const void* inputs[MAX_ARRAYS];
  void* outputs[MAX_ARRAYS];
  dynjit_call call = {.inputs = inputs, .outputs = outputs, .batch = 1, .steps = 1};
  const dynjit_array_info* info;
  for (; (info = dynjit_kernel_input(kernel, call.input_count)) != NULL; ++call.input_count) {
    double* values = allocate(info, call.input_count);
    for (int64_t i = 0; i < info->size; ++i) require(scanf("%lf", &values[i]) == 1, "stdin has too few numbers");
    inputs[call.input_count] = values;
  }
  for (; (info = dynjit_kernel_output(kernel, call.output_count)) != NULL; ++call.output_count) {
    double* values = allocate(info, call.output_count);
    outputs[call.output_count] = values;
  }

  check(dynjit_kernel_run(kernel, &call));

  for (size_t k = 0; k < call.output_count; ++k) {
    info = dynjit_kernel_output(kernel, k);
    printf("%s", info->name);
    for (int64_t i = 0; i < info->size; ++i) printf(" %.17g", ((const double*)outputs[k])[i]);
    printf("\n");
    free(outputs[k]);
  }
  for (size_t k = 0; k < call.input_count; ++k) free((void*)inputs[k]);
  dynjit_kernel_destroy(kernel);
  dynjit_model_destroy(model);
  return 0;
}
