/* Released API. This file is never edited: see docs/compatibility.md. It checks each setting of gradus_generate. */

#include <string.h>

#include "c_checks.h"

typedef gradus_generate_params settings;

static void check_greedy_settings(const gradus_backend* backend) {
  EXPECT(writes(backend, '5', (settings){0}, "6789\1"));
  EXPECT(writes(backend, '5', (settings){.max_new_tokens = 2}, "67"));
  EXPECT(writes(backend, '8', (settings){.max_new_tokens = 3, .ignore_eos_token = 1}, "9\1a"));

  /* After any of "a", "x", "y" and "z", those four have the scores 29.3, 28.6, 28.1 and 27.7. */
  EXPECT(writes(backend, 'a', (settings){.max_new_tokens = 4, .frequency_penalty = 0.4F}, "aaxa"));
  EXPECT(writes(backend, 'a', (settings){.max_new_tokens = 3, .repetition_penalty = 2}, "xyz"));
}

static void sample(const gradus_backend* backend, settings params, int32_t ids[room]) {
  const int32_t prompt = 'a';
  size_t count = 0;
  params.size = sizeof params;
  EXPECT(gradus_generate(backend, &prompt, 1, &params, NULL, NULL, ids, room, &count) == GRADUS_OK && count == room);
}

static int draws_exactly(const gradus_backend* backend, settings params, const char* letters) {
  int is_drawn[128] = {0};
  for (params.seed = 1; params.seed <= 4; ++params.seed) {
    int32_t ids[room];
    sample(backend, params, ids);
    for (int i = 0; i < room; ++i) is_drawn[ids[i]] = 1;
  }
  for (int id = 1; id < 128; ++id) {
    if (is_drawn[id] != (strchr(letters, id) != NULL)) return 0;
  }
  return 1;
}

static void check_sampling(const gradus_backend* backend) {
  EXPECT(draws_exactly(backend, (settings){.temperature = 1}, "axyz"));
  EXPECT(draws_exactly(backend, (settings){.temperature = 0.01F}, "a"));
  EXPECT(draws_exactly(backend, (settings){.temperature = 1, .top_k = 2}, "ax"));
  EXPECT(draws_exactly(backend, (settings){.temperature = 1, .top_p = 0.8F}, "axy"));

  int32_t first[room];
  int32_t second[room];
  sample(backend, (settings){.seed = 1, .temperature = 1}, first);
  sample(backend, (settings){.seed = 1, .temperature = 1}, second);
  EXPECT(memcmp(first, second, sizeof first) == 0);
  sample(backend, (settings){.seed = 2, .temperature = 1}, second);
  EXPECT(memcmp(first, second, sizeof first) != 0);
}

static int check_token(const gradus_token* token, void* counter) {
  const int32_t expected = (*(int32_t*)counter)++;
  EXPECT(token->id == expected && is_near(token->logprob, log_of_half) && token->is_last == (expected == '7'));
  EXPECT(token->text_length == 1 && token->text[0] == expected && token->text[1] == '\0');
  EXPECT(token->top_logprobs_count == 2 && token->top_logprobs[0].id == expected);
  EXPECT(token->top_logprobs[1].id == 'x' && is_near(token->top_logprobs[1].logprob, log_of_quarter));
  return 0;
}

static int end_the_request(const gradus_token* token, void* user_data) {
  (void)token;
  (void)user_data;
  return 1;
}

static void check_callbacks(const gradus_backend* backend) {
  const settings params = {.size = sizeof params, .top_logprobs = 2};
  const int32_t prompt = '5';
  int32_t counter = '6';
  int32_t ids[room];
  size_t count = 0;
  EXPECT(gradus_generate(backend, &prompt, 1, &params, check_token, &counter, ids, 2, &count) == GRADUS_OK);
  EXPECT(counter == '8');
  EXPECT(gradus_generate(backend, &prompt, 1, &params, end_the_request, NULL, ids, room, &count) == GRADUS_OK);
  EXPECT(spells(ids, count, "6"));
}

static void check_endings(gradus_backend* backend) {
  gradus_cancellation* cancellation = NULL;
  EXPECT(gradus_cancellation_create(&cancellation) == GRADUS_OK);
  EXPECT(writes(backend, '8', (settings){.cancellation = cancellation}, "9\1"));
  gradus_cancellation_request(cancellation);
  EXPECT(writes(backend, '8', (settings){.cancellation = cancellation}, ""));
  gradus_cancellation_free(cancellation);

  const settings params = {.size = sizeof params};
  const int32_t prompt = '5';
  int32_t id = 0;
  size_t count = 1;
  gradus_backend_shutdown(backend);
  EXPECT(gradus_generate(backend, &prompt, 1, &params, NULL, NULL, &id, 1, &count) == GRADUS_CANCELLED && count == 0);
}

int main(int argc, char** argv) {
  EXPECT(argc == 4);
  gradus_backend* backend = load(argv[1], (gradus_backend_params){0});
  check_greedy_settings(backend);
  check_sampling(backend);
  check_callbacks(backend);
  check_endings(backend);
  gradus_backend_free(backend);
  return 0;
}
