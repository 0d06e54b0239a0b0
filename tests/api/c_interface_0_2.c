/* Released API. This file is never edited: see docs/compatibility.md. It takes a tiny checkpoint and its adapter. */

#include <stdio.h>
#include <stdlib.h>

#include <gradus.h>

#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, gradus_last_error()), exit(1)))
#define AT(type, member, offset) EXPECT(sizeof(void*) != 8 || offsetof(type, member) == (offset))

static void check_layouts(void) {
  AT(gradus_backend_params, adapter, 64);
  AT(gradus_backend_params, activations, 72);
  AT(gradus_backend_params, progress, 80);
  AT(gradus_backend_params, progress_user_data, 88);
  AT(gradus_backend_params, no_generation_config, 96);

  AT(gradus_generate_params, top_logprobs, 56);
  AT(gradus_token, top_logprobs, 40);
  AT(gradus_token, top_logprobs_count, 48);

  AT(gradus_score_params, size, 0);
  AT(gradus_score_params, top_logprobs, 8);

  AT(gradus_token_logprob, id, 0);
  AT(gradus_token_logprob, logprob, 4);
  EXPECT(sizeof(gradus_token_logprob) == 8);

  AT(gradus_continuation, ids, 0);
  AT(gradus_continuation, length, 8);
  AT(gradus_continuation, logprobs, 16);
  AT(gradus_continuation, top_logprobs, 24);
  EXPECT(sizeof(gradus_continuation) == 4 * sizeof(void*));
}

static int note_the_end(const char* file, uint64_t done, uint64_t total, void* has_ended) {
  *(int*)has_ended = file == NULL && done == total;
  return 0;
}

static int keep_second_best(const gradus_token* token, void* kept) {
  EXPECT(token->top_logprobs_count == 2 && token->top_logprobs[0].id == token->id);
  *(gradus_token_logprob*)kept = token->top_logprobs[1];
  return 0;
}

int main(int argc, char** argv) {
  check_layouts();
  EXPECT(argc == 3);
  gradus_backend* backend = NULL;
  int has_ended = 0;
  const gradus_progress_callback progress = note_the_end;
  const gradus_backend_params loading = {.size = sizeof loading,
                                         .adapter = argv[2],
                                         .activations = "bf16",
                                         .progress = progress,
                                         .progress_user_data = &has_ended,
                                         .no_generation_config = 1};
  EXPECT(gradus_backend_create(argv[1], &loading, &backend) == GRADUS_OK && has_ended);

  const int32_t prompt[] = {5};
  const gradus_generate_params generating = {.size = sizeof generating, .top_logprobs = 2};
  gradus_token_logprob second = {-1, 0};
  int32_t first = -1;
  size_t count = 0;
  EXPECT(gradus_generate(backend, prompt, 1, &generating, keep_second_best, &second, &first, 1, &count) == GRADUS_OK);

  const gradus_score_params scoring = {.size = sizeof scoring, .top_logprobs = 1};
  float logprob = 0;
  gradus_token_logprob best = {-1, 0};
  const gradus_continuation continuation = {&second.id, 1, &logprob, &best};
  EXPECT(gradus_score(backend, prompt, 1, &scoring, &continuation, 1) == GRADUS_OK);
  EXPECT(logprob == second.logprob && best.id == first && best.logprob > logprob);

  gradus_backend_free(backend);
  return 0;
}
