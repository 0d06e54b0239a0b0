/* Released API. This file is never edited: see docs/compatibility.md. It has what the C programs on the counting model
 * share. counting_model.py describes that model, and gives each program its three folders. */

#pragma once

#include <stdio.h>
#include <stdlib.h>

#include <gradus.h>

#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, gradus_last_error()), exit(1)))

enum { end_token = 1, start_token = 2, room = 64 };

static const float log_of_half = -0.693147F;
static const float log_of_quarter = -1.386294F;

static inline int is_near(float actual, float expected) {
  return actual > expected - 1e-4F && actual < expected + 1e-4F;
}

static inline gradus_backend* load(const char* folder, gradus_backend_params params) {
  gradus_backend* backend = NULL;
  params.size = sizeof params;
  params.threads = 1;
  EXPECT(gradus_backend_create(folder, &params, &backend) == GRADUS_OK);
  return backend;
}

/* A character's id is its code, and "\1" is the end token. */
static inline int spells(const int32_t* ids, size_t count, const char* expected) {
  for (size_t i = 0; i < count; ++i) {
    if (expected[i] == '\0' || ids[i] != expected[i]) return 0;
  }
  return expected[count] == '\0';
}

static inline int writes(const gradus_backend* backend, int32_t prompt, gradus_generate_params params,
                         const char* expected) {
  int32_t ids[room];
  size_t count = 0;
  params.size = sizeof params;
  EXPECT(gradus_generate(backend, &prompt, 1, &params, NULL, NULL, ids, room, &count) == GRADUS_OK);
  return spells(ids, count, expected);
}
