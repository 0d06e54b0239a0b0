/* Released API. This file is never edited: see docs/compatibility.md. It checks the settings of a backend. */

#include "c_checks.h"

typedef gradus_backend_params settings;

/* Of "x" after "5". */
static float logprob_with(const char* folder, settings loading) {
  gradus_backend* backend = load(folder, loading);
  const gradus_score_params params = {.size = sizeof params};
  const int32_t ids[] = {'5', 'x'};
  float logprob = 0;
  const gradus_continuation continuation = {ids + 1, 1, &logprob, NULL};
  EXPECT(gradus_score(backend, ids, 1, &params, &continuation, 1) == GRADUS_OK);
  gradus_backend_free(backend);
  return logprob;
}

static int is_rounded(float logprob) { return !is_near(logprob, log_of_quarter) && logprob > -1.7F && logprob < -1.1F; }

static int writes_with(const char* folder, settings loading, const char* expected) {
  gradus_backend* backend = load(folder, loading);
  const int is_so = writes(backend, 'a', (gradus_generate_params){.max_new_tokens = 1}, expected);
  gradus_backend_free(backend);
  return is_so;
}

static int note_the_end(const char* file, uint64_t done, uint64_t total, void* has_ended) {
  *(int*)has_ended = file == NULL && total > 0 && done == total;
  return 0;
}

static int end_the_loading(const char* file, uint64_t done, uint64_t total, void* has_ended) {
  return !note_the_end(file, done, total, has_ended);
}

static void check_progress(const char* folder) {
  int has_ended = 0;
  const gradus_progress_callback progress = note_the_end;
  gradus_backend_free(load(folder, (settings){.progress = progress, .progress_user_data = &has_ended}));
  EXPECT(has_ended);

  const settings ending = {.size = sizeof ending, .progress = end_the_loading, .progress_user_data = &has_ended};
  gradus_backend* backend = NULL;
  EXPECT(gradus_backend_create(folder, &ending, &backend) == GRADUS_CANCELLED && backend == NULL);
}

/* A token's keys and values take 512 bytes, so 4,000 take 2 MiB. */
static void check_cache_limit(const char* folder) {
  static const int32_t prompt[4000];
  gradus_backend* backend = load(folder, (settings){.max_cache_bytes = 1U << 20U});
  const gradus_generate_params params = {.size = sizeof params};
  int32_t id = 0;
  size_t count = 0;
  EXPECT(gradus_generate(backend, prompt, 1, &params, NULL, NULL, &id, 1, &count) == GRADUS_OK);
  EXPECT(gradus_generate(backend, prompt, 4000, &params, NULL, NULL, &id, 1, &count) == GRADUS_LIMIT_EXCEEDED);
  gradus_backend_free(backend);
}

int main(int argc, char** argv) {
  EXPECT(argc == 4);
  const char* model = argv[1];
  const char* adapter = argv[2];
  const char* banning = argv[3];

  EXPECT(is_near(logprob_with(model, (settings){.weights = "f32", .activations = "f32"}), log_of_quarter));
  EXPECT(is_rounded(logprob_with(model, (settings){.weights = "bf16"})));
  EXPECT(is_rounded(logprob_with(model, (settings){.activations = "bf16"})));
  EXPECT(is_near(logprob_with(model, (settings){.adapter = adapter}), log_of_quarter + log_of_half));

  EXPECT(writes_with(banning, (settings){0}, "x"));
  EXPECT(writes_with(banning, (settings){.no_generation_config = 1}, "a"));

  check_progress(model);
  check_cache_limit(model);
  return 0;
}
