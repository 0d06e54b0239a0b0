/* Released API. This file is never edited: see docs/compatibility.md. It holds the layouts that are new in 0.2.0. */

#include <stdio.h>
#include <stdlib.h>

#include <gradus.h>

#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, gradus_last_error()), exit(1)))
#define AT(type, member, offset) EXPECT(sizeof(void*) != 8 || offsetof(type, member) == (offset))

int main(void) {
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
  return 0;
}
