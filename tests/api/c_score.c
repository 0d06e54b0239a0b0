/* Released API. This file is never edited: see docs/compatibility.md. It checks gradus_score. */

#include "c_checks.h"

int main(int argc, char** argv) {
  EXPECT(argc == 4);
  gradus_backend* backend = load(argv[1], (gradus_backend_params){0});

  const gradus_score_params params = {.size = sizeof params, .top_logprobs = 2};
  const int32_t prompt[] = {'4', '5'};
  const int32_t ids[] = {'6', 'x'};
  float logprobs[3] = {0};
  gradus_token_logprob best[6] = {{0}};
  const gradus_continuation both[] = {{ids, 2, logprobs, best}, {ids + 1, 1, logprobs + 2, best + 4}};
  EXPECT(gradus_score(backend, prompt, 2, &params, both, 2) == GRADUS_OK);
  EXPECT(is_near(logprobs[0], log_of_half) && is_near(logprobs[1], log_of_quarter));
  EXPECT(is_near(logprobs[2], log_of_quarter));
  for (int i = 0; i < 6; ++i)
    EXPECT(best[i].id == "6x7x6x"[i] && is_near(best[i].logprob, i % 2 == 0 ? log_of_half : log_of_quarter));

  const gradus_score_params plain = {.size = sizeof plain};
  const int32_t unknown = 128;
  const gradus_continuation wrong = {&unknown, 1, logprobs, NULL};
  EXPECT(gradus_score(backend, prompt, 2, &plain, &wrong, 1) == GRADUS_INVALID_ARGUMENT);
  gradus_backend_shutdown(backend);
  EXPECT(gradus_score(backend, prompt, 2, &params, both, 2) == GRADUS_CANCELLED);

  gradus_backend_free(backend);
  return 0;
}
