/* Usage: choose_c MODEL PROMPT CHOICE...
 * Prints each choice's log-probability after the prompt, and then the tokens that the model likes best there. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gradus.h>

enum { capacity = 256, most_choices = 8, best_count = 3 };

static void check(gradus_status status) {
  if (status == GRADUS_OK) return;
  fprintf(stderr, "%s\n", gradus_last_error());
  exit(EXIT_FAILURE);
}

static size_t encode(const gradus_backend* backend, const char* text, int is_choice, int32_t* ids) {
  const gradus_text_params params = {.size = sizeof params, .no_special_tokens = is_choice};
  size_t length = 0;
  check(gradus_encode(backend, text, strlen(text), &params, ids, capacity, &length));
  return length;
}

static void print_token(const gradus_backend* backend, gradus_token_logprob token) {
  char text[capacity];
  size_t length = 0;
  check(gradus_decode(backend, &token.id, 1, NULL, text, capacity, &length));
  printf("%.4f %.*s\n", token.logprob, (int)length, text);
}

int main(int argc, char** argv) {
  if (argc < 4 || argc > 3 + most_choices) {
    fprintf(stderr, "usage: %s MODEL PROMPT CHOICE..., with at most %d choices\n", argv[0], most_choices);
    return EXIT_FAILURE;
  }
  const gradus_backend_params loading = {.size = sizeof loading, .weights = "f32"};
  gradus_backend* backend = NULL;
  check(gradus_backend_create(argv[1], &loading, &backend));

  int32_t prompt[capacity];
  const size_t length = encode(backend, argv[2], 0, prompt);
  const size_t count = (size_t)argc - 3;
  int32_t ids[most_choices][capacity];
  float logprobs[most_choices][capacity];
  gradus_token_logprob best[most_choices][capacity * best_count];
  gradus_continuation choices[most_choices];
  for (size_t i = 0; i < count; ++i) {
    const size_t tokens = encode(backend, argv[3 + i], 1, ids[i]);
    choices[i] =
        (gradus_continuation){.ids = ids[i], .length = tokens, .logprobs = logprobs[i], .top_logprobs = best[i]};
  }
  const gradus_score_params params = {.size = sizeof params, .top_logprobs = best_count};
  check(gradus_score(backend, prompt, length, &params, choices, count));

  for (size_t i = 0; i < count; ++i) {
    double total = 0;
    for (size_t place = 0; place < choices[i].length; ++place) total += logprobs[i][place];
    printf("%.4f %s\n", total, argv[3 + i]);
  }
  puts("The model would go on with:");
  for (size_t k = 0; k < best_count; ++k) print_token(backend, best[0][k]);

  gradus_backend_free(backend);
  return EXIT_SUCCESS;
}
