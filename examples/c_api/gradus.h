/* The C interface of gradus: generation into the caller's buffer, with continuous batching behind it, and scoring.
 *
 * No exception leaves these functions, and none keeps a pointer after it returns. Any number of threads may call them
 * at once, on one handle too, except that a handle must not be in use when it is freed.
 *
 * Each parameter struct starts with its own size. Zero it, set `size` to its `sizeof`, and set what you need: zero is
 * every member's default, and a null pointer stands for a struct of defaults. Members are only ever added, at the end.
 * A program therefore runs with a newer library, and with an older one unless it sets a member which that one lacks.
 */

#ifndef GRADUS_H
#define GRADUS_H

/* NOLINTBEGIN(modernize-*): this is C. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Codes are only ever added. Treat one that you do not know as a failure. */
typedef int32_t gradus_status;
enum {
  GRADUS_OK = 0,
  GRADUS_INVALID_ARGUMENT = 1,
  GRADUS_BUFFER_TOO_SMALL = 2, /* The count that was asked for holds the size that is needed. */
  GRADUS_LIMIT_EXCEEDED = 3,   /* A prompt past the model's positions, or the cache's limit. */
  GRADUS_OUT_OF_MEMORY = 4,
  GRADUS_NOT_FOUND = 5,
  GRADUS_IO = 6,
  GRADUS_BAD_FORMAT = 7,
  GRADUS_UNSUPPORTED = 8,
  GRADUS_NETWORK = 9,
  GRADUS_ACCESS_DENIED = 10,
  GRADUS_CANCELLED = 11, /* The backend was shut down, or its loading was cancelled. */
  GRADUS_BUSY = 12,      /* The queue is full. The same request may succeed later. */
  GRADUS_FAILED = 13     /* Anything else. */
};

/* Why this thread's last failed call failed. It is never null, and stays until the thread's next failure. */
const char* gradus_last_error(void);

/* Such as "0.1.0". */
const char* gradus_version(void);

/* Lets one thread end what others wait for. Once requested it stays so. */
typedef struct gradus_cancellation gradus_cancellation;

gradus_status gradus_cancellation_create(gradus_cancellation** created);
void gradus_cancellation_request(gradus_cancellation* cancellation);
void gradus_cancellation_free(gradus_cancellation* cancellation);

/* A model, its tokenizer, and the threads that run it. */
typedef struct gradus_backend gradus_backend;

/* Runs on the thread that called gradus_backend_create, with the bytes of a file that is being downloaded, and then
 * with no `file` and the bytes of the weights that are read. `total` is 0 while it is unknown. It returns 0 to go on,
 * and anything else to end the call with GRADUS_CANCELLED. */
typedef int (*gradus_progress_callback)(const char* file, uint64_t done, uint64_t total, void* user_data);

typedef struct gradus_backend_params {
  size_t size;
  const char* weights;                     /* "stored" (the default), "f32", "f16", "bf16", "q8", "q6" or "q4". */
  const char* revision;                    /* A branch, a tag or a commit on the hub. Default: "main". */
  const gradus_cancellation* cancellation; /* Ends a download. */
  uint64_t max_cache_bytes;                /* For the keys and values of all requests. Default: 2 GiB. */
  uint32_t workers;                        /* Each runs a batch of its own. Default: 1. */
  uint32_t threads;                        /* For each worker. By default they share the cores. */
  uint32_t max_batch;                      /* The requests that a worker runs together. Default: 16. */
  uint32_t max_queued;                     /* Those that may wait. Default: 256. */
  uint32_t refuse_when_full;               /* If not 0, one more gets GRADUS_BUSY, and does not wait. */
  uint32_t reserved;                       /* Must be 0. */
  const char* adapter;                     /* A LoRA adapter to merge in, named as a model is. */
  const char* activations;                 /* "f32" (the default) or "bf16". */
  gradus_progress_callback progress;
  void* progress_user_data;
  uint64_t no_generation_config; /* If not 0, the checkpoint's settings give only its special tokens. */
} gradus_backend_params;

/* `model` is a folder, or a name or an address on the Hugging Face Hub. On failure `*created` is null. */
gradus_status gradus_backend_create(const char* model, const gradus_backend_params* params, gradus_backend** created);

/* Ends every running, waiting and later request with GRADUS_CANCELLED. */
void gradus_backend_shutdown(gradus_backend* backend);
void gradus_backend_free(gradus_backend* backend);

/* Each function reads the members that concern it. Any value but 0 turns a flag on. */
typedef struct gradus_text_params {
  size_t size;
  const char* variables;         /* encode_chat: a JSON object for the template, such as {"tools": [...]}. */
  uint32_t no_generation_prompt; /* encode_chat: does not begin the assistant's turn. */
  uint32_t no_special_tokens;    /* encode: adds none of the tokenizer's own, such as a BOS. */
  uint32_t plain_special_tokens; /* encode: text that spells a special token stays plain text. */
  uint32_t keep_special_tokens;  /* decode: writes them too. */
  uint64_t reserved;             /* Must be 0. */
} gradus_text_params;

/* Texts are UTF-8. A buffer may be null if its capacity is 0, which asks for the size. */
gradus_status gradus_encode(const gradus_backend* backend, const char* text, size_t length,
                            const gradus_text_params* params, int32_t* ids, size_t capacity, size_t* count);

/* The prompt for a chat's next turn. `messages` is JSON: [{"role": "user", "content": "Hi"}]. */
gradus_status gradus_encode_chat(const gradus_backend* backend, const char* messages, size_t length,
                                 const gradus_text_params* params, int32_t* ids, size_t capacity, size_t* count);

/* Writes no terminating zero. */
gradus_status gradus_decode(const gradus_backend* backend, const int32_t* ids, size_t count,
                            const gradus_text_params* params, char* text, size_t capacity, size_t* length);

/* These replace the model's own settings. */
typedef struct gradus_generate_params {
  size_t size;
  const gradus_cancellation* cancellation; /* Unlike the callback, it also ends a request that has no token yet. */
  uint64_t seed;
  uint32_t max_new_tokens;   /* Default: as many as the buffer holds. */
  uint32_t ignore_eos_token; /* If not 0, generation goes on past an end token. */
  float temperature;         /* 0 is greedy. */
  uint32_t top_k;            /* For these four, 0 is off. */
  float top_p;
  float frequency_penalty;
  float repetition_penalty;
  uint32_t reserved;     /* Must be 0. */
  uint64_t top_logprobs; /* The callback gets this many of the model's best tokens at each place. At most 256. */
} gradus_generate_params;

/* These lie in arrays, so they never gain members. */
typedef struct gradus_token_logprob {
  int32_t id;
  float logprob;
} gradus_token_logprob;

/* It belongs to the library, lasts for one call of the callback, and may gain members. */
typedef struct gradus_token {
  size_t size; /* The library's sizeof, which says which members it has. */
  int32_t id;
  float logprob;    /* The model's own, before temperature and penalties. */
  const char* text; /* The whole characters that this token completes, and a zero. Empty with no tokenizer. */
  size_t text_length;
  uint32_t is_last;                         /* 1 if the request ends with it, at an end token or at any limit. */
  const gradus_token_logprob* top_logprobs; /* Best first. They are the model's own, as `logprob` is. */
  size_t top_logprobs_count;                /* Fewer than were asked for if the model allows no more tokens. */
} gradus_token;

/* Runs on the thread that called gradus_generate. It returns 0 to go on, and anything else to end the request. */
typedef int (*gradus_token_callback)(const gradus_token* token, void* user_data);

/* Writes the new tokens to `output`, an end token included, and their number to `*count`, which is 0 on failure.
 * A request that its caller ends gives GRADUS_OK and the tokens so far. `callback` may be null. */
gradus_status gradus_generate(const gradus_backend* backend, const int32_t* prompt, size_t prompt_length,
                              const gradus_generate_params* params, gradus_token_callback callback, void* user_data,
                              int32_t* output, size_t capacity, size_t* count);

typedef struct gradus_score_params {
  size_t size;
  size_t top_logprobs; /* How many of the model's best tokens to give at each place. At most 256. */
} gradus_score_params;

/* Tokens to score, and the caller's buffers for their scores. These lie in arrays, so they never gain members. */
typedef struct gradus_continuation {
  const int32_t* ids;
  size_t length;
  float* logprobs; /* Room for `length`: of each token, given the prompt and the tokens before it. */
  /* Room for `length` times the parameter `top_logprobs`: a row for each token, best first. It may be null if that is
   * 0. Where the model allows no more tokens, a row is filled with the id -1 and minus infinity. */
  gradus_token_logprob* top_logprobs;
} gradus_continuation;

/* Scores each of `count` continuations after the prompt, which is read once. A failure writes to no buffer.
 * It runs on the calling thread, outside the queue and `max_cache_bytes`. Once begun, it goes on through a shutdown. */
gradus_status gradus_score(const gradus_backend* backend, const int32_t* prompt, size_t prompt_length,
                           const gradus_score_params* params, const gradus_continuation* continuations, size_t count);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */

#endif
