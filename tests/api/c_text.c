/* Released API. This file is never edited: see docs/compatibility.md. It checks encoding and decoding. */

#include <string.h>

#include "c_checks.h"

typedef gradus_text_params settings;
typedef gradus_status encoder(const gradus_backend*, const char*, size_t, const settings*, int32_t*, size_t, size_t*);

static int encodes(encoder* encode, const gradus_backend* backend, const char* text, settings params,
                   const char* expected) {
  int32_t ids[room];
  size_t count = 0;
  params.size = sizeof params;
  EXPECT(encode(backend, text, strlen(text), &params, NULL, 0, &count) == GRADUS_BUFFER_TOO_SMALL);
  EXPECT(count == strlen(expected));
  EXPECT(encode(backend, text, strlen(text), &params, ids, room, &count) == GRADUS_OK);
  return spells(ids, count, expected);
}

static int decodes(const gradus_backend* backend, settings params, const char* expected) {
  const int32_t ids[] = {start_token, 'a', 'b', end_token};
  char text[room];
  size_t length = 0;
  params.size = sizeof params;
  EXPECT(gradus_decode(backend, ids, 4, &params, text, sizeof text, &length) == GRADUS_OK);
  return length == strlen(expected) && memcmp(text, expected, length) == 0;
}

int main(int argc, char** argv) {
  EXPECT(argc == 4);
  gradus_backend* backend = load(argv[1], (gradus_backend_params){0});

  EXPECT(encodes(gradus_encode, backend, "x</s>", (settings){0}, "\2x\1"));
  EXPECT(encodes(gradus_encode, backend, "x</s>", (settings){.no_special_tokens = 1}, "x\1"));
  EXPECT(encodes(gradus_encode, backend, "x</s>", (settings){.plain_special_tokens = 1}, "\2x</s>"));

  const char* messages = "[{\"role\": \"user\", \"content\": \"x\"}]";
  const char* cue = "{\"cue\": \"y\"}";
  EXPECT(encodes(gradus_encode_chat, backend, messages, (settings){0}, "x"));
  EXPECT(encodes(gradus_encode_chat, backend, messages, (settings){.variables = cue}, "xy"));
  EXPECT(encodes(gradus_encode_chat, backend, messages, (settings){.variables = cue, .no_generation_prompt = 1}, "x"));

  EXPECT(decodes(backend, (settings){0}, "ab"));
  EXPECT(decodes(backend, (settings){.keep_special_tokens = 1}, "<s>ab</s>"));

  gradus_backend_free(backend);
  return 0;
}
